package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// filled returns a log of one call every ten seconds up to end, in a current file of 1,000 lines and a rotated one.
func filled(t testing.TB, calls int, end time.Time) Log {
	log := Log{Home: t.TempDir(), Keep: 2}
	var entries, endings [2]bytes.Buffer
	for i := calls - 1; i >= 0; i-- {
		at, n := end.Add(time.Duration(-10*i)*time.Second).Format(time.RFC3339), min(1, i/1000)
		fmt.Fprintf(&entries[n], `{"time":%q,"id":"%d","via":"run","tool":"shell","command":"go test ./...","verdict":"allow","by":"rules"}`+"\n", at, i)
		fmt.Fprintf(&endings[n], `{"id":"%d","time":%q,"outcome":"ok"}`+"\n", i, at)
	}
	err := os.MkdirAll(filepath.Dir(log.Path()), 0o700)
	for n := range 2 {
		err = errors.Join(err, os.WriteFile(log.entries().rotated(n), entries[n].Bytes(), 0o600), os.WriteFile(log.endings().rotated(n), endings[n].Bytes(), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func countSince(t testing.TB, log Log, since time.Time) (n int) {
	for entry, err := range log.Since(since) {
		if n++; err != nil || entry.Outcome != "ok" {
			t.Fatalf("got %+v, %v", entry, err)
		}
	}
	return n
}

func TestSinceMissesNothingAndSkipsWhatIsOld(t *testing.T) {
	end := time.Now().Truncate(time.Second)
	log := filled(t, 5000, end)
	for _, calls := range []int{1, 360, 999, 1000, 1001, 3000, 5000} {
		if got := countSince(t, log, end.Add(time.Duration(-10*(calls-1))*time.Second)); got != calls {
			t.Errorf("got %d, want %d", got, calls)
		}
	}
	if n, offset := log.entries().start(end.Add(-10 * time.Minute)); n != 0 || offset == 0 {
		t.Errorf("reading starts in file %d, at %d", n, offset)
	}
}

func TestATornLineSwallowsNoRecord(t *testing.T) {
	log := Log{Home: t.TempDir()}
	err := errors.Join(os.Mkdir(filepath.Dir(log.Path()), 0o700), os.WriteFile(log.Path(), []byte(`{"time":"20`), 0o600),
		log.Append(&Entry{Command: "a"}), log.Note(Event{Kind: Grant, Detail: "b"}))
	got := ""
	for entry, damage := range log.Entries() {
		if got += entry.Command + entry.Detail + ","; damage != nil {
			got += "!"
		}
	}
	if got != ",!a,b," || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// BenchmarkSince reads the last hour of 200,000 calls, and then all of them.
func BenchmarkSince(b *testing.B) {
	log := filled(b, 200_000, time.Now())
	var hour, all time.Duration
	for b.Loop() {
		start := time.Now()
		countSince(b, log, start.Add(-time.Hour))
		middle := time.Now()
		countSince(b, log, time.Time{})
		hour, all = hour+middle.Sub(start), all+time.Since(middle)
	}
	b.ReportMetric(float64(hour)/float64(all), "hour/all")
}
