package install

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/toolcall"
)

// hermesEvents starts with the one before a call.
var hermesEvents = []string{"pre_tool_call", "post_tool_call", "pre_llm_call", "on_session_end"}

func hermesEntry(event, program string) hermesHook {
	if event == hermesEvents[0] {
		return hermesHook{Command: command(toolcall.Hermes, program), Timeout: timeoutSeconds, FailClosed: true}
	}
	return hermesHook{Command: line(toolcall.Hermes, program), Timeout: timeoutSeconds}
}

// hermesConfig is Hermes' config.yaml.
type hermesConfig struct{}

type hermesHook struct {
	Command    string `json:"command"`
	Matcher    string `json:"matcher,omitempty"`
	Timeout    int    `json:"timeout"`
	FailClosed bool   `json:"fail_closed,omitempty"`
}

func readHermesHook(item []byte) (h hermesHook) {
	_ = json.Unmarshal(item, &h) // a field of another type stays empty
	return h
}

func (hermesConfig) with(text, program string) (_ string, err error) {
	for _, event := range hermesEvents {
		if text, err = withHermesHook(text, event, program); err != nil {
			return "", err
		}
	}
	return text, nil
}

func (hermesConfig) guardsOnly(text, program string) bool {
	same, err := withHermesHook(text, hermesEvents[0], program)
	return err == nil && same == text
}

func withHermesHook(text, event, program string) (string, error) {
	wanted, present := hermesEntry(event, program), false
	text, err := config.WithoutItems(text, "hooks."+event, func(item []byte) bool {
		have := readHermesHook(item)
		present = present || have == wanted
		return have != wanted && isOurs(have.Command)
	})
	if err != nil || present {
		return text, err
	}
	item, _ := json.Marshal(wanted) // it always encodes
	return config.WithItem(text, "hooks."+event, item)
}

func (hermesConfig) without(text string) (_ string, err error) {
	for _, event := range slices.Backward(hermesEvents) {
		if !strings.Contains(text, "herma") {
			break
		}
		if text, err = config.WithoutItems(text, "hooks."+event, func(item []byte) bool { return isOurs(readHermesHook(item).Command) }); err != nil {
			return "", err
		}
	}
	return text, nil
}

func (c hermesConfig) holdsHook(text string) bool {
	rest, err := c.without(text)
	return err != nil || rest != text
}
