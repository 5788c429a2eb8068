package config

import (
	"fmt"
	"strconv"
)

// Error is a fault in the configuration, and where it is.
type Error struct {
	File  string // a path, or "environment" for a variable of the process
	Line  int    // from 1; 0 when the fault is not on one line
	Cause string
}

// Error reads "file:line: cause".
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return e.File + ":" + strconv.Itoa(e.Line) + ": " + e.Cause
}

// position is where a value was written.
type position struct {
	file string
	line int
}

func (p position) errorf(format string, args ...any) *Error {
	return &Error{File: p.file, Line: p.line, Cause: fmt.Sprintf(format, args...)}
}

// warning is a fault that loading survived.
type warning struct {
	key     string // the setting or variable it is about, if any
	err     *Error
	outcome string // what loading did about it, if err does not say
}

// about puts the name of the setting before the cause.
func (e *Error) about(name string) *Error {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		name = quoted
	}
	return &Error{File: e.File, Line: e.Line, Cause: name + ": " + e.Cause}
}
