package platformtest

import (
	"errors"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/setting"
)

const awkward = "rm -r *a* _b_ ~c~ `d` ||e|| <@1> <!channel> @everyone [x](https://example.com/a_b_c) &amp; \\* 😀 @ada"

// Conform tests what every adapter promises. credential is the variable that holds its token.
func Conform[S Service, A platform.Adapter](t *testing.T, start func(testing.TB) S, open func(setting.Platform, platform.Options) (A, error), credential string) {
	for name, test := range map[string]func(*rig){
		"private message": (*rig).private, "group message": (*rig).group, "duplicate": (*rig).duplicate, "attachment": (*rig).attachment,
		"plain text": (*rig).plain, "long text": (*rig).long, "buttons": (*rig).buttons, "many chats": (*rig).many,
		"rate limit": (*rig).throttled, "reconnect": (*rig).reconnect,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service := start(t)
			adapter, err := open(configtest.Load(t, "", service.Environ()...).Platform(service.Name()), new(Log).Options())
			Must(t, err)
			test(&rig{t, service, adapter, Run(t, adapter)})
		})
	}
	t.Run("bad credential", func(t *testing.T) {
		t.Parallel()
		const wrong = "1:wrong-secret"
		var log Log
		service := start(t)
		adapter, err := open(configtest.Load(t, "", append(service.Environ(), credential+"="+wrong)...).Platform(service.Name()), log.Options())
		Must(t, err)
		err = adapter.Run(t.Context(), NewRecorder(t))
		if !errors.Is(err, platform.ErrCredentials) || !strings.Contains(err.Error(), credential) || strings.Contains(err.Error()+log.String(), wrong) {
			t.Errorf("got %v and the log %q; want the variable named and its value hidden", err, log.String())
		}
	})
	t.Run("off", func(t *testing.T) {
		service := start(t)
		unset, disabled := configtest.Load(t, ""), configtest.Load(t, "platforms: {"+service.Name()+": {enabled: false}}", service.Environ()...)
		for _, settings := range []setting.Platform{unset.Platform(service.Name()), disabled.Platform(service.Name())} {
			if _, err := open(settings, platform.Options{}); !errors.Is(err, platform.ErrOff) {
				t.Errorf("got %v, want ErrOff", err)
			}
		}
	})
}

// Same fails the test unless two values are equal.
func Same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

type rig struct {
	t       *testing.T
	service Service
	adapter platform.Adapter
	*Recorder
}

func (r *rig) hello() platform.Chat {
	r.service.Say(Said{User: r.service.User(1), Text: "hello"})
	return r.NextMessage().Chat
}

func (r *rig) private() {
	user := r.service.User(1)
	chat := r.service.Say(Said{User: user, Text: awkward})
	got := r.NextMessage()
	Same(r.t, "message", got, platform.Message{ID: got.ID, Subject: got.Subject, Chat: chat, From: platform.User{ID: user, Name: "Ada"}, Direct: true, Text: awkward})
	Same(r.t, "has an id", got.ID != "", true)
}

func (r *rig) group() {
	if r.service.Group(1) == "" {
		return
	}
	for _, said := range []Said{{Text: "😀 deploy", Mention: true, Thread: "42"}, {Text: "beep", Bot: true}} {
		said.User, said.Group = r.service.User(1), r.service.Group(1)
		chat, got := r.service.Say(said), r.NextMessage()
		Same(r.t, "message", got, platform.Message{ID: got.ID, Chat: chat, From: platform.User{ID: said.User, Name: "Ada", Bot: said.Bot}, Mentioned: said.Mention, Text: said.Text})
		_, err := r.adapter.Ask(r.t.Context(), chat, "sure?", []platform.Button{{Label: "Yes", Data: "y"}})
		Must(r.t, err)
		post := Await(r.t, r.service, chat, "sure?")
		r.service.Press(r.service.User(2), post, "y")
		Same(r.t, "press", r.NextPress(), platform.Press{Chat: chat, MessageID: post.ID, From: platform.User{ID: r.service.User(2), Name: "Ada"}, Data: "y"})
	}
}

func (r *rig) duplicate() {
	r.hello()
	r.service.Repeat()
	for _, text := range []string{"second", "third"} {
		r.service.Say(Said{User: r.service.User(1), Text: text})
		Same(r.t, "the next message", r.NextMessage().Text, text)
	}
}

type closedRoad struct{}

var errClosed = errors.New("refused by the URL policy")

func (closedRoad) RoundTrip(*http.Request) (*http.Response, error) { return nil, errClosed }

func (r *rig) attachment() {
	r.service.Say(Said{User: r.service.User(1), Text: "see this", File: []byte("\x00content")})
	got := r.NextMessage()
	if len(got.Media) != 1 {
		r.t.Fatalf("got %+v, want one attachment", got)
	}
	data, err := r.adapter.Download(r.t.Context(), new(http.Client), got.Media[0])
	Must(r.t, err)
	Same(r.t, "attachment", []string{got.Text, got.Media[0].Name, string(data)}, []string{"see this", "notes.txt", "\x00content"})
	_, err = r.adapter.Download(r.t.Context(), &http.Client{Transport: closedRoad{}}, got.Media[0])
	if got.Media[0].Data == nil && (!errors.Is(err, errClosed) || strings.Contains(err.Error(), "made-up")) {
		r.t.Errorf("got %v, want the given client's refusal, with no token", err)
	}
}

func (r *rig) plain() {
	chat := r.hello()
	sent, err := r.adapter.Send(r.t.Context(), chat, awkward)
	Must(r.t, err)
	Same(r.t, "post", Await(r.t, r.service, chat, "rm"), Post{Chat: chat, ID: sent.ID, Text: awkward})
}

func (r *rig) choices() []platform.Button {
	all := []platform.Button{{Label: "Once", Data: strings.Repeat("o", 64)}, {Label: "Deny", Data: "d"}, {Label: "Session", Data: "s"}, {Label: "Always", Data: "a"}}
	if r.adapter.MaxButtons() == 0 {
		return nil
	}
	return all[:min(len(all), r.adapter.MaxButtons())]
}

// long sends two texts at once: each arrives whole, with its buttons last.
func (r *rig) long() {
	chat, text := r.hello(), strings.Repeat(awkward+"\n", 60)+strings.Repeat("😀*@ ", 2000)+"end"
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			_, err := r.adapter.Ask(r.t.Context(), chat, text, r.choices())
			Same(r.t, "error", err, nil)
		})
	}
	both.Wait()
	Eventually(r.t, "both texts are whole", func() bool {
		var shown strings.Builder
		for _, post := range r.service.Posts(chat) {
			shown.WriteString(post.Text)
			Same(r.t, "has buttons", post.Buttons != nil, r.choices() != nil && strings.HasSuffix(post.Text, "end"))
		}
		return shown.String() == text+text
	})
}

func (r *rig) buttons() {
	chat := r.hello()
	if _, err := r.adapter.Ask(r.t.Context(), chat, "too many", make([]platform.Button, r.adapter.MaxButtons()+1)); err == nil {
		r.t.Error("more buttons than there is room for were taken")
	}
	sent, err := r.adapter.Ask(r.t.Context(), chat, "Run it?", r.choices())
	Must(r.t, err)
	post := Await(r.t, r.service, chat, "Run it?")
	Same(r.t, "buttons", post.Buttons, r.choices())
	for _, b := range post.Buttons {
		r.service.Press(r.service.User(1), post, b.Data)
		Same(r.t, "press", r.NextPress(), platform.Press{Chat: chat, MessageID: sent.ID, From: platform.User{ID: r.service.User(1), Name: "Ada"}, Direct: true, Data: b.Data})
		r.service.Repeat()
	}
	Must(r.t, r.adapter.Update(r.t.Context(), sent, sent.Text+"\nAllowed by *Ada*"))
	want := Post{Chat: chat, ID: sent.ID, Text: "Run it?\nAllowed by *Ada*", Edited: true}
	got := Await(r.t, r.service, chat, "Allowed")
	if name := r.service.Name(); name == "whatsapp" || name == "email" {
		want = Post{Chat: chat, ID: got.ID, Text: "Allowed by *Ada*"}
	}
	Same(r.t, "after the update", got, want)
}

func (r *rig) many() {
	const people = 20
	var all sync.WaitGroup
	defer all.Wait()
	chats := make([]platform.Chat, people)
	for i := range chats {
		chats[i] = r.service.Say(Said{User: r.service.User(i), Text: "I am " + strconv.Itoa(i) + "."})
	}
	for range people {
		m := r.NextMessage()
		all.Go(func() {
			_, err := r.adapter.Send(r.t.Context(), m.Chat, m.Text)
			Same(r.t, "error", err, nil)
		})
	}
	for i, chat := range chats {
		Await(r.t, r.service, chat, "I am "+strconv.Itoa(i)+".")
	}
}

func (r *rig) throttled() {
	service, ok := r.service.(interface {
		Throttle(int)
		Refuse(bool)
	})
	if !ok {
		return
	}
	chat := r.hello()
	service.Throttle(2)
	_, err := r.adapter.Send(r.t.Context(), chat, "patience")
	Must(r.t, err)
	service.Throttle(100)
	_, throttled := r.adapter.Send(r.t.Context(), chat, "never")
	service.Refuse(true)
	_, refused := r.adapter.Send(r.t.Context(), chat, "never")
	Same(r.t, "failed", []bool{throttled != nil, refused != nil}, []bool{true, true})
	Same(r.t, "posts", len(r.service.Posts(chat)), 1)
}

func (r *rig) reconnect() {
	service, ok := r.service.(interface{ Drop() })
	if !ok {
		return
	}
	r.hello()
	service.Drop()
	r.service.Say(Said{User: r.service.User(1), Text: "while away"})
	Same(r.t, "message", r.NextMessage().Text, "while away")
}
