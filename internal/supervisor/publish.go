package supervisor

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/session"
)

// published is a port of this machine's loopback that leads to the same one inside.
type published struct {
	net.Listener
	port uint16
}

func publish(port uint16) (published, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
	if err != nil {
		err = fmt.Errorf("cannot publish port %d: %w", port, err)
	}
	return published{listener, port}, err
}

func (p published) serve(launch *sandbox.Launch) {
	for {
		outside, err := p.Accept()
		if err != nil {
			return
		}
		go func() {
			defer outside.Close()
			if inside, err := launch.Dial(p.port); err == nil {
				defer inside.Close()
				sent := make(chan struct{})
				go func() { pass(inside, outside); close(sent) }()
				pass(outside, inside)
				<-sent
			}
		}()
	}
}

// pass copies until from ends, however it does, and passes the end on.
func pass(to net.Conn, from io.Reader) {
	_, _ = io.Copy(to, from)
	_ = to.(*net.TCPConn).CloseWrite()
}

// Connect joins two streams to HOST:PORT through the proxy. Inside, it is ssh's ProxyCommand.
func Connect(endpoint string, in io.Reader, out io.Writer) error {
	conn, err := net.Dial("tcp", session.ProxyAddress)
	if err != nil {
		return err
	}
	defer conn.Close()
	request, from := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: endpoint}}, bufio.NewReader(conn)
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(from, request) //nolint:bodyclose // it is the connection
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(response.Body) // the status says enough
		return fmt.Errorf("%s: %s", response.Status, why)
	}
	go pass(conn, in)
	_, err = io.Copy(out, from)
	return err
}
