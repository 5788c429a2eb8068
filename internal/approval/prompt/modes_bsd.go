//go:build unix && !linux

package prompt

import "golang.org/x/sys/unix"

const getModes, setModesAndFlush = unix.TIOCGETA, unix.TIOCSETAF
