package warden

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/sandbox/repos"
)

// A board is a folder with a file for each command, which has this for each claim. JSON would not keep every path.
const posting = "%d %t %q\n"

func post(board string, claim Claim) error {
	if err := atomicfile.MkdirAll(path.Dir(board), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(board, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, posting, claim.Standing, claim.Below, claim.Path)
	return errors.Join(err, file.Close())
}

// readBoard leaves out those of commands that a shutdown has ended, as the person has had the repositories since.
func readBoard(dir string) (repos.Places, error) {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	places := repos.Places{}
	for _, file := range files {
		name := dir + "/" + file.Name()
		if info, err := file.Info(); err == nil && info.ModTime().Before(bootTime()) {
			_ = os.Remove(name) // the next reader tries again
			continue
		}
		text, failure := os.ReadFile(name)
		if !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
		var theirs Claims
		for line := range strings.Lines(string(text)) {
			var claim Claim
			if _, err := fmt.Sscanf(line, posting, &claim.Standing, &claim.Below, &claim.Path); err == nil && claim.Standing <= Void {
				theirs.Add(claim)
			}
		}
		for place, below := range theirs.Places(Suspect) {
			places[place] = places[place] || below
		}
	}
	return places, err
}

func bootTime() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // Linux has that clock
	return time.Now().Add(-time.Duration(up.Nano()))
}
