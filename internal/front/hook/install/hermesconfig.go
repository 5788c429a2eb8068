package install

import (
	"encoding/json"
	"strings"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/toolcall"
)

const (
	hermesEvent = "pre_tool_call"
	hermesHooks = "hooks." + hermesEvent
)

// hermesConfig is Hermes' config.yaml.
type hermesConfig struct{}

type hermesHook struct {
	Command    string `json:"command"`
	Matcher    string `json:"matcher,omitempty"`
	Timeout    int    `json:"timeout"`
	FailClosed bool   `json:"fail_closed"`
}

func readHermesHook(item []byte) (h hermesHook) {
	_ = json.Unmarshal(item, &h) // a field of another type stays empty
	return h
}

func (hermesConfig) with(text, program string) (string, error) {
	wanted := hermesHook{Command: command(toolcall.Hermes, program), Timeout: timeoutSeconds, FailClosed: true}
	present := false
	text, err := config.WithoutItems(text, hermesHooks, func(item []byte) bool {
		have := readHermesHook(item)
		present = present || have == wanted
		return have != wanted && isOurs(have.Command)
	})
	if err != nil || present {
		return text, err
	}
	item, _ := json.Marshal(wanted) // it always encodes
	return config.WithItem(text, hermesHooks, item)
}

func (hermesConfig) without(text string) (string, error) {
	rest, err := config.WithoutItems(text, hermesHooks, func(item []byte) bool { return isOurs(readHermesHook(item).Command) })
	if err != nil && !strings.Contains(text, "herma") {
		return text, nil
	}
	return rest, err
}

func (c hermesConfig) holdsHook(text string) bool {
	rest, err := c.without(text)
	return err != nil || rest != text
}
