package display

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

func second[T any](_ T, err error) error { return err }

func TestPlain(t *testing.T) {
	var job struct{ Repeat struct{ Times int } }
	for want, err := range map[string]error{
		"Repeat.Times: expected a whole number, found a list": json.Unmarshal([]byte(`{"Repeat":{"Times":[]}}`), &job),
		"expected a mapping, found text":                      json.Unmarshal([]byte(`"x"`), &job),
		"it is not valid JSON: '}' is out of place":           json.Unmarshal([]byte(`{"a":1,}`), &job),
		"the JSON ends too early":                             json.Unmarshal([]byte(`{`), &job),
		"line 1: expected a mapping, found a list":            yaml.Unmarshal([]byte(`repeat: [1]`), &job),
		`"x" is not a whole number`:                           second(strconv.Atoi("x")),
		`"5" is not a duration such as 90s or 2h`:             second(time.ParseDuration("5")),
		`"no-such-program" is not installed, or not on PATH`:  second(exec.LookPath("no-such-program")),
		"the judge: it took too long":                         fmt.Errorf("the judge: %w", context.DeadlineExceeded),
		"the list: /a b: permission denied":                   fmt.Errorf("the list: %w", &fs.PathError{Op: "open", Path: "/a b", Err: syscall.EACCES}),
		"/state.db: the database is damaged":                  errors.New("/state.db: file is not a database (26)"),
		"/a: is a directory":                                  errors.New("/a: read /a: is a directory"),
		"cannot read /a: permission denied":                   errors.New("cannot read /a: permission denied"),
	} {
		if got := Plain(err.Error()); got != want {
			t.Errorf("%q became %q, want %q", err, got, want)
		}
	}
}
