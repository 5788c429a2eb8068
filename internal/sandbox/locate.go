package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

const maxLinks = 40

// place is where a path really leads.
type place struct {
	path  string
	info  fs.FileInfo // nil if nothing is there
	links []string    // followed on the way
	shut  bool        // path is a folder on the way, which this user may not search
}

// disk looks paths up, and remembers what it found, or nil for nothing: most share their folders.
type disk map[string]fs.FileInfo

func (d disk) lstat(name string) (fs.FileInfo, error) {
	if info, ok := d[name]; ok && info == nil {
		return nil, fs.ErrNotExist
	} else if ok {
		return info, nil
	}
	info, err := os.Lstat(name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		d[name] = info
	}
	return info, err
}

// forget is for a path that has been made, perhaps with its folders.
func (d disk) forget(name string) {
	for ; name != "/" && d[name] == nil; name = path.Dir(name) {
		delete(d, name)
	}
}

// firstMissing returns the shortest part of a path that is not there and is longer than skip bytes, or "".
func (d disk) firstMissing(name string, skip int) string {
	for end := skip + 1; end <= len(name); end++ {
		if end == len(name) || name[end] == '/' {
			if _, err := d.lstat(name[:end]); errors.Is(err, fs.ErrNotExist) {
				return name[:end]
			}
		}
	}
	return ""
}

// locate follows an absolute path as the kernel would.
func (d disk) locate(name string) place {
	found := place{path: "/"}
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := strings.TrimSuffix(found.path, "/") + "/" + part
		if strings.Trim(part, ".") == "" { // cleaning every step is a fifth of a plan's time
			next = path.Clean(next)
		}
		info, err := d.lstat(next)
		switch {
		case errors.Is(err, fs.ErrPermission):
			found.shut, rest = true, ""
		case err != nil || len(found.links) > maxLinks:
			found.path = path.Join(next, rest)
			return found
		case info.Mode()&fs.ModeSymlink == 0:
			found.path = next
		default:
			target, _ := os.Readlink(next) // if it has just gone, so has what it led to
			if path.IsAbs(target) {
				found.path = "/"
			}
			found.links, rest = append(found.links, next), target+"/"+rest
		}
	}
	found.info, _ = d.lstat(found.path)
	return found
}

func (p place) is(kind fs.FileMode) bool { return p.info != nil && p.info.Mode()&kind != 0 }

// IsOwnFolder reports whether a command could change the mode of a folder.
func IsOwnFolder(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || !info.IsDir() {
		return false
	}
	uid, _ := owner(info)
	return uid == os.Geteuid()
}
