package backendtest

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/remote"
)

func fileChecks() []check {
	return []check{{"files", roundTrip}, {"replacing a file", replace}, {"bad files", badFiles}}
}

func (p place) write(name string, data []byte) {
	p.Helper()
	if err := remote.WriteFile(p.Context(), p.backend, p.dir+"/"+name, data); err != nil {
		p.Fatalf("WriteFile(%q): %v", name, err)
	}
}

func roundTrip(p place) {
	name := "new/parents/" + awkward
	for _, data := range [][]byte{noise(1 << 20), {}} {
		p.write(name, data)
		got, err := remote.ReadFile(p.Context(), p.backend, p.dir+"/"+name, int64(len(data)))
		if err != nil || !bytes.Equal(got, data) {
			p.Errorf("ReadFile = %d bytes, %v, want the %d written", len(got), err, len(data))
		}
		p.expect(backend.Command{Text: "cat new/parents/*"}, result{stdout: string(data)})
	}
}

func replace(p place) {
	p.expect(backend.Command{Text: "echo old >file; chmod 750 file; ln file before; ln -s file link"}, result{})
	p.write("link", []byte("new\n"))
	// The hard link keeps the old text only if the file was replaced in one step.
	p.expect(backend.Command{Text: "cat file before; ls -l file | cut -c1-10; readlink link; ls -A"},
		result{stdout: "new\nold\n-rwxr-x---\nfile\nbefore\nfile\nlink\n"})
}

func badFiles(p place) {
	p.expect(backend.Command{Text: "mkdir folder; mkfifo fifo; ln -s loop loop; echo 12345 >six"}, result{})
	for name, want := range map[string]error{"missing": fs.ErrNotExist, "six": backend.ErrTooLarge} {
		if _, err := remote.ReadFile(p.Context(), p.backend, p.dir+"/"+name, 5); !errors.Is(err, want) {
			p.Errorf("ReadFile(%q) = %v, want %v", name, err, want)
		}
	}
	for _, name := range []string{"folder", "fifo", "loop", "six/below"} {
		if _, err := remote.ReadFile(p.Context(), p.backend, p.dir+"/"+name, 1<<20); err == nil {
			p.Errorf("ReadFile(%q) succeeded", name)
		}
		if err := remote.WriteFile(p.Context(), p.backend, p.dir+"/"+name, []byte("x")); err == nil {
			p.Errorf("WriteFile(%q) succeeded", name)
		}
	}
	p.expect(backend.Command{Text: "[ -p fifo ] && ls -A && ls -A folder && cat six"}, result{stdout: "fifo\nfolder\nloop\nsix\n12345\n"})
}
