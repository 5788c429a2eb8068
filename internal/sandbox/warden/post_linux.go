package warden

import (
	"cmp"
	"errors"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"
)

// deserted leaves out POLLERR, which a signal can cause.
const deserted = unix.POLLHUP | unix.POLLNVAL

// IsDeserted reports that the command's last process has gone. Without a listener it cannot tell.
func (p *Post) IsDeserted() bool {
	listener := []unix.PollFd{{Fd: int32(p.Listener.Fd())}}
	_, _ = unix.Poll(listener, 0) // then it cannot either
	return listener[0].Revents&deserted != 0
}

func (p *Post) ioctl(request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		if result, _, errno := unix.Syscall(unix.SYS_IOCTL, p.Listener.Fd(), request, uintptr(argument)); errno == 0 {
			return int(result), nil
		} else if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// receive fails if a signal has reached the caller first.
func (p *Post) receive() (call Call, err error) {
	_, err = p.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call))
	return call, err
}

// confirm fails if the caller has been killed, after which what was read of it may be another's.
func (p *Post) confirm(call *Call) error {
	_, err := p.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&call.ID))
	return err
}

// addition is struct seccomp_notif_addfd.
type addition struct {
	id                      uint64
	flags, fd, as, newFlags uint32
}

// hand gives the caller a copy of a descriptor. It could answer in the same step, but if herma were stopped
// meanwhile, the caller's open would return 0.
func (p *Post) hand(call *Call, fd int, flags uint32) (int, error) {
	return p.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition{id: call.ID, fd: uint32(fd), newFlags: flags}))
}

// holdStill confirms a call, and wakes its caller to refuse a descriptor. Before Linux 6.18, one that has
// not woken can lose its answer to a signal, and repeat a call that has been made.
func (p *Post) holdStill(call *Call, anyFile int) error {
	impossible := addition{id: call.ID, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, fd: uint32(anyFile), as: math.MaxInt32}
	if _, err := p.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&impossible)); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

// response is struct seccomp_notif_resp.
type response struct {
	id     uint64
	result int64
	errno  int32 // negative
	flags  uint32
}

func (p *Post) answer(call *Call, result int, err error) {
	answer := response{id: call.ID, result: int64(result)}
	if errors.Is(err, errKernels) {
		answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if errno, _ := errors.AsType[unix.Errno](err); err != nil {
		answer.errno = -int32(cmp.Or(errno, unix.EIO))
	}
	_, _ = p.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) // the caller has been killed
}
