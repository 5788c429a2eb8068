package paths

import (
	"errors"

	"golang.org/x/sys/unix"
)

// hasNoLinks asks the kernel in one call what would otherwise take one for each
// component. If it cannot say, the answer is no.
func hasNoLinks(name string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return errors.Is(err, unix.ENOENT)
	}
	return unix.Close(fd) == nil
}
