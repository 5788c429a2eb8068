package chat

import (
	"errors"
	"time"
)

var errWindows = errors.New("herma has no interactive chat on Windows; use herma chat -q TEXT")

type keyboard struct{ unread []byte }

func openKeyboard() (*keyboard, error) { return nil, errWindows }

func (*keyboard) set(mode) {}

func (*keyboard) fill(time.Duration) (bool, error) { return false, errWindows }
