package audit

import (
	"errors"
	"os"
	"strconv"
	"sync"
	"testing"
)

func TestRotationLosesNothingWithinItsLimit(t *testing.T) {
	log := Log{Home: t.TempDir(), MaxBytes: 4000, Keep: 50}
	var all sync.WaitGroup
	for writer := range 8 {
		all.Go(func() {
			for i := range 50 {
				if err := log.Append(&Entry{Command: strconv.Itoa(writer*50+i) + "\n\x1b\"forged\""}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	seen := map[string]bool{}
	for entry, err := range log.Entries() {
		if err != nil {
			t.Fatal(err)
		}
		seen[entry.Command] = true
	}
	if _, err := os.Stat(log.entries().rotated(2)); len(seen) != 400 || err != nil {
		t.Errorf("%d entries; the second rotated file: %v", len(seen), err)
	}
}

func TestOldFilesGoAndDamageIsNamed(t *testing.T) {
	log := Log{Home: t.TempDir(), MaxBytes: 1, Keep: 2}
	for _, command := range []string{"a", "b", "c"} {
		if err := log.Append(&Entry{Command: command}); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(log.Path(), []byte("{\"comm\n{\"command\":\"d\"}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := ""
	for entry, err := range log.Entries() {
		if got += entry.Command; errors.As(err, new(*DamagedError)) {
			got += "!"
		}
	}
	if got != "bc!d" {
		t.Errorf("got %q", got)
	}
}
