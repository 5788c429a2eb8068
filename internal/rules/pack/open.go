package pack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

var (
	errNotPlain = errors.New("it is not a regular file with a plain name")
	errLink     = errors.New("it is a link; a project's rules have to be in the project itself")
	errTooLarge = errors.New("it is larger than 1 MiB")
	errTooMany  = errors.New("it holds over 256 packs")
)

// indexFormat changes with the meaning of an index, so that a stored one is made again.
const indexFormat = "1"

// Open returns the packs in a folder, or nil if there is no such folder. It keeps their index
// in cache, which needs the protection that the packs have. No rule may have an id that is taken.
func Open(dir string, origin Origin, cache string, taken func(id string) bool) (*Library, error) {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	l := New(os.DirFS(dir), dir, origin, "")
	if err == nil && l.refuses(info.Mode()) {
		return nil, l.fault("", errLink)
	}
	source, err := l.fingerprint()
	if err != nil {
		return nil, err
	}
	stamp := func(index string) string { return fmt.Sprintf("%016x from %016x\n", xxhash.Sum64String(index), source) }
	file := filepath.Join(cache, fmt.Sprintf("%016x", xxhash.Sum64String(dir)))
	if first, index, ok := strings.Cut(readString(file), "\n"); ok && first+"\n" == stamp(index) {
		l.index = index
		return l, nil
	}
	if l.index, err = l.Compile(taken); err != nil {
		return nil, err
	}
	_, notLink := os.Readlink(file) // a link must not turn this into a write to some other file
	if again, _ := l.fingerprint(); again == source && notLink != nil && atomicfile.MkdirAll(cache, 0o700) == nil {
		_ = atomicfile.Write(file, []byte(stamp(l.index)+l.index), 0o600) // without it, the next call is only slower
	}
	return l, nil
}

// fingerprint hashes the packs without holding them, since touching fresh memory is most of what a hook's time goes on.
func (l *Library) fingerprint() (uint64, error) {
	names, err := l.names()
	if err != nil {
		return 0, err
	}
	hash, buffer := xxhash.New(), make([]byte, 16<<10)
	fmt.Fprint(hash, indexFormat)
	for _, name := range names {
		file, err := l.files.Open(name)
		if err != nil {
			return 0, l.fault(name, err)
		}
		size, err := io.CopyBuffer(hash, io.LimitReader(file, largestPack), buffer)
		if file.Close(); err != nil {
			return 0, l.fault(name, err)
		}
		fmt.Fprint(hash, "\x00", name, "\x00", size)
	}
	return hash.Sum64(), nil
}

// refuses keeps a repository from pointing its rules at a secret, or at a file that an agent may write.
func (l *Library) refuses(mode fs.FileMode) bool {
	return l.Origin == Project && mode&fs.ModeSymlink != 0
}

// readString returns what it can of a file, in one allocation.
func readString(name string) string {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	var text strings.Builder
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		text.Grow(int(info.Size()))
		_, _ = io.CopyBuffer(&text, io.LimitReader(file, info.Size()), make([]byte, 16<<10)) // the stamp tells a short one
	}
	return text.String()
}

func (l *Library) fault(name string, err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return &config.Error{File: display.Visible(filepath.Join(l.Dir, name)), Cause: err.Error()}
}
