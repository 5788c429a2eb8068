package chat

import (
	"errors"
	"time"
)

var errWindows = errors.New("herma has no interactive chat on Windows; use herma chat -q TEXT")

type keyboard struct{}

func openKeyboard() (*keyboard, error) { return nil, errWindows }

func (*keyboard) set(mode) {}

func (*keyboard) next(time.Duration) (byte, bool, error) { return 0, false, errWindows }
