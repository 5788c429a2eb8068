package platformtest

import (
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// feed is a WebSocket's events, which wait while nobody is connected.
type feed struct {
	mutex  sync.Mutex
	socket *websocket.Conn
	events []object
	frame  func(index int, event object) object
}

func upgrade(w http.ResponseWriter, r *http.Request) (*websocket.Conn, error) {
	return (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
}

// push adds an event, or the last one again for nil.
func (f *feed) push(event object) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if event == nil {
		event = f.events[len(f.events)-1]
	}
	f.events = append(f.events, event)
	if f.socket != nil {
		_ = f.socket.WriteJSON(f.frame(len(f.events)-1, event))
	}
}

// attach makes a socket the current one. It gets the greetings, then the events it missed.
func (f *feed) attach(socket *websocket.Conn, greet func(events int) []object, missed func(index int) bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.socket = socket
	for _, greeting := range greet(len(f.events)) {
		_ = socket.WriteJSON(greeting)
	}
	for i, event := range f.events {
		if missed(i) {
			_ = socket.WriteJSON(f.frame(i, event))
		}
	}
}

func (f *feed) write(socket *websocket.Conn, frame object) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	_ = socket.WriteJSON(frame)
}

// leave stops using the current socket, after a last frame or, for nil, by cutting it.
func (f *feed) leave(last object) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.socket != nil && last != nil {
		_ = f.socket.WriteJSON(last)
	} else if f.socket != nil {
		_ = f.socket.Close()
	}
	f.socket = nil
}

// keepPinging pings a socket until the result is called.
func keepPinging(socket *websocket.Conn) (stop func()) {
	done := make(chan struct{})
	go func() {
		for socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(patience)) == nil {
			select {
			case <-done:
				return
			case <-time.After(5 * time.Second):
			}
		}
	}()
	return func() { close(done) }
}
