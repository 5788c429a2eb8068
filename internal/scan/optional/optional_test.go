//go:build unix

package optional

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// release is a stand-in for a project's release page.
type release struct {
	Program
	files    map[string][]byte
	cut      string // the file whose download breaks off
	requests atomic.Int32
}

func serve(t *testing.T) (r *release, archive string) {
	t.Setenv("PATH", t.TempDir()) // no cosign
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	members := tar.NewWriter(zipped)
	err := errors.Join(members.WriteHeader(&tar.Header{Name: "tirith", Typeflag: tar.TypeSymlink, Linkname: "/bin/sh"}),
		members.WriteHeader(&tar.Header{Name: "../../tirith", Size: 3}))
	_, writeErr := members.Write([]byte("new"))
	archive, nameErr := Tirith.Archive()
	if err := errors.Join(err, writeErr, nameErr, members.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	r = &release{Program: Tirith, files: map[string][]byte{
		archive: packed.Bytes(), "checksums.txt": fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(packed.Bytes()), archive),
		"checksums.txt.sig": []byte("s"), "checksums.txt.pem": []byte("p"),
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		data, ok := r.files[strings.TrimPrefix(request.URL.Path, "/releases/download/v"+Tirith.Version+"/")]
		if !ok {
			http.NotFound(w, request)
			return
		}
		if w.Header().Set("Content-Length", strconv.Itoa(len(data))); path.Base(request.URL.Path) == r.cut {
			data = data[:len(data)/2]
		}
		_, _ = w.Write(data)
	}))
	t.Cleanup(server.Close)
	r.Source = server.URL
	return r, archive
}

func write(t *testing.T, name, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func TestInstall(t *testing.T) {
	cosign := func(status string) func(*release, string) {
		return func(*release, string) {
			write(t, filepath.Join(os.Getenv("PATH"), "cosign"), "#!/bin/sh\nexit "+status+"\n")
		}
	}
	for fault, spoil := range map[string]func(r *release, archive string){
		"":                  func(*release, string) {},
		"not its checksum":  func(r *release, archive string) { r.files[archive] = append(r.files[archive], 0) },
		"broke off":         func(r *release, archive string) { r.cut = archive },
		"404":               func(r *release, _ string) { delete(r.files, "checksums.txt") },
		"does not accept":   cosign("1"),
		"checksums.txt.sig": func(r *release, archive string) { cosign("0")(r, archive); delete(r.files, "checksums.txt.sig") },
	} {
		r, archive := serve(t)
		home, want := t.TempDir(), "old"
		write(t, r.Path(home), want)
		spoil(r, archive)
		_, err := r.Install(t.Context(), home, http.DefaultClient)
		if fault == "" {
			want = "new"
		}
		got, _ := os.ReadFile(r.Path(home))
		if files, _ := os.ReadDir(filepath.Join(home, "bin")); (err == nil) != (fault == "") || !strings.Contains(fmt.Sprint(err), fault) || string(got) != want || len(files) != 1 {
			t.Errorf("%q: got %v, and the program is %q among %v", fault, err, got, files)
		}
	}
}

func TestNothingIsInstalledThroughALink(t *testing.T) {
	r, _ := serve(t)
	home := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(home, "bin")); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Install(t.Context(), home, http.DefaultClient); err == nil {
		t.Error("no error")
	}
}

func TestFirstUse(t *testing.T) {
	r, archive := serve(t)
	home := t.TempDir()
	if err := r.InstallOnFirstUse(t.Context(), home, false, http.DefaultClient); !strings.Contains(fmt.Sprint(err), "herma tools install") || r.requests.Load() > 0 {
		t.Errorf("with lazy installs off: %v, after %d requests", err, r.requests.Load())
	}
	r.cut = archive
	for range 3 {
		if err := r.InstallOnFirstUse(t.Context(), home, true, http.DefaultClient); err == nil {
			t.Error("no error")
		}
	}
	if r.requests.Load() != 2 {
		t.Errorf("it tried again: %d requests", r.requests.Load())
	}
}
