package prompt

import (
	"context"
	"errors"
)

var errWindows = errors.New("herma has no terminal prompt on Windows; answer with herma approvals allow")

// OpenTerminal fails on Windows, so requests go to the inbox.
func OpenTerminal() (*Terminal, error) { return nil, errWindows }

// ReadLine fails on Windows.
func (t *Terminal) ReadLine(context.Context, string) (string, error) { return "", errWindows }
