package audit

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

type tailRig struct {
	*testing.T
	log     Log
	written int
	cursor  string
}

func (r *tailRig) write(n int) {
	for range n {
		r.written++
		if err := r.log.Append(&Entry{Time: time.Unix(int64(r.written), 0), Command: strconv.Itoa(r.written)}); err != nil {
			r.Fatal(err)
		}
	}
}

// drain reads with a new Tail, as after a restart.
func (r *tailRig) drain() (numbers []int, gap string) {
	files, _ := filepath.Glob(r.log.Path() + "*")
	for _, file := range files {
		_ = os.Chtimes(file, time.Time{}, time.Now().Add(-time.Minute))
	}
	for tail := r.log.Tail(r.cursor); ; {
		run, err := tail.Next(3, 1<<20)
		if err != nil {
			r.Fatal(err)
		}
		if r.cursor, gap = run.Cursor, gap+run.Gap; len(run.Lines) == 0 {
			return numbers, gap
		}
		for _, line := range run.Lines {
			var entry Entry
			_ = json.Unmarshal(line, &entry)
			n, _ := strconv.Atoi(entry.Command)
			numbers = append(numbers, n)
		}
	}
}

func TestATailReadsEachLineOnceThroughRotations(t *testing.T) {
	r := &tailRig{T: t, log: Log{Home: t.TempDir(), MaxBytes: 500, Keep: 5}}
	var all []int
	for _, n := range []int{0, 1, 7, 0, 20, 5, 13} {
		r.write(n)
		numbers, gap := r.drain()
		if all = append(all, numbers...); gap != "" {
			t.Fatal(gap)
		}
	}
	if len(all) != r.written || !slices.IsSorted(all) || len(slices.Compact(all)) != r.written {
		t.Errorf("of %d lines it read %v", r.written, all)
	}
}

func TestATailNoticesAChangeAndGoesOn(t *testing.T) {
	for name, change := range map[string]func(lines [][]byte) [][]byte{
		"edited":        func(l [][]byte) [][]byte { l[2] = bytes.Replace(l[2], []byte(`"3"`), []byte(`"9"`), 1); return l },
		"removed":       func(l [][]byte) [][]byte { return slices.Delete(l, 2, 3) },
		"first removed": func(l [][]byte) [][]byte { return l[1:] },
		"emptied":       func([][]byte) [][]byte { return nil },
	} {
		r := &tailRig{T: t, log: Log{Home: t.TempDir()}}
		r.write(5)
		r.drain()
		data, _ := os.ReadFile(r.log.Path())
		if err := os.WriteFile(r.log.Path(), bytes.Join(change(slices.Collect(bytes.Lines(data))), nil), 0o600); err != nil {
			t.Fatal(err)
		}
		r.write(2)
		if numbers, gap := r.drain(); gap == "" || !slices.Equal(numbers, []int{6, 7}) {
			t.Errorf("%s: read %v, with the gap %q", name, numbers, gap)
		}
		if numbers, gap := r.drain(); gap != "" || numbers != nil {
			t.Errorf("%s: then read %v, with the gap %q", name, numbers, gap)
		}
	}
}

func TestAShippedLogKeepsWhatWaitsAndIsChainedThroughRotations(t *testing.T) {
	r := &tailRig{T: t, log: Log{Home: t.TempDir(), MaxBytes: 500, Keep: 1, Shipped: true}}
	r.write(60)
	if numbers, gap := r.drain(); len(numbers) != 60 || gap != "" {
		t.Errorf("it read %v, with the gap %q", numbers, gap)
	}
	r.write(30)
	count := func() int {
		files, _ := filepath.Glob(r.log.Path() + ".[0-9]*")
		return len(files)
	}
	waiting := count()
	if err := r.log.Tail(r.cursor).Trim(); err != nil || count() >= waiting {
		t.Errorf("of %d files %d are left: %v", waiting, count(), err)
	}
	if numbers, gap := r.drain(); len(numbers) != 30 || gap != "" {
		t.Errorf("then it read %v, with the gap %q", numbers, gap)
	}
	if err := r.log.Tail(r.cursor).Trim(); err != nil || count() != 1 {
		t.Errorf("%d files are left: %v", count(), err)
	}

	r.write(20)
	if err := os.WriteFile(r.log.Path()+".2", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, gap := r.drain(); gap == "" {
		t.Error("a file that was emptied before it was read does not show")
	}
}
