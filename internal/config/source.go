package config

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// Two writes this close together may leave a file with the same time.
	clockGrain = 2 * time.Second
	// An editor that saves in place leaves the file empty or absent for a moment.
	editorPause = 100 * time.Millisecond
)

// Source gives a long-running process the configuration as it is now. It is
// safe for concurrent use.
type Source struct {
	home    Home
	environ []string

	mutex   sync.Mutex
	stamps  [fileCount]fs.FileInfo // nil for a missing file
	settled bool                   // a change to a file would show in its stamp
	good    *Config                // the last that loaded
	current *Config                // good, or good with a warning
}

// NewSource returns a Source for the home. It reads nothing yet.
func NewSource(home Home, environ []string) *Source {
	return &Source{home: home, environ: environ}
}

// Current returns the configuration, reading it again if a file has changed;
// otherwise the pointer is the same as before. Once a load has succeeded, a
// broken file gives the last good Config with the fault among its Warnings.
// A later edit can end yolo mode but cannot start it.
func (s *Source) Current() (*Config, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	stamps, settled := s.stat()
	if s.settled && slices.EqualFunc(stamps[:], s.stamps[:], sameStamp) {
		return s.current, nil
	}
	err := s.reload()
	s.stamps, s.settled = stamps, settled && err == nil
	switch {
	case err == nil:
		s.current = s.good
	case s.good == nil:
		return nil, err
	default:
		s.warn(err.Error() + "; still using the last configuration that loaded")
	}
	return s.current, nil
}

func (s *Source) warn(message string) {
	if !slices.Contains(s.current.Warnings, message) {
		stale := *s.good
		stale.Warnings = append(slices.Clip(stale.Warnings), message)
		s.current = &stale
	}
}

func (s *Source) reload() error {
	all, err := readFiles(s.home, s.environ)
	if err == nil && s.emptied(all) {
		time.Sleep(editorPause)
		all, err = readFiles(s.home, s.environ)
	}
	if err != nil || s.good != nil && slices.EqualFunc(all[:], s.good.files[:], sameContent) {
		return err
	}
	config, _, err := decode(s.home, s.environ, all)
	if err != nil {
		return err
	}
	config.Yolo = config.Yolo && (s.good == nil || s.good.Yolo)
	s.good = config
	return nil
}

func (s *Source) emptied(all files) bool {
	for i, f := range all {
		if s.good != nil && len(f.data) == 0 && len(s.good.files[i].data) > 0 {
			return true
		}
	}
	return false
}

func (s *Source) stat() (stamps [fileCount]fs.FileInfo, settled bool) {
	settled = true
	for i, path := range filePaths(s.home, s.environ) {
		if info, err := os.Stat(path); err == nil {
			stamps[i] = info
			settled = settled && time.Since(info.ModTime()) > clockGrain
		}
	}
	return stamps, settled
}

func sameStamp(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func sameContent(a, b file) bool { return bytes.Equal(a.data, b.data) }
