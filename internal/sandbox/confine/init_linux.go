package confine

import (
	"errors"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// hideOthers leaves only the namespace's own processes in /proc, and its own terminals in /dev/pts.
func hideOthers() error {
	for fd := range 3 { // the program's terminal needs a name, as in a container
		if name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)); strings.HasPrefix(name, "/dev/pts/") && isAt(fd, name) {
			_ = unix.Mount(name, "/dev/console", "", unix.MS_BIND, "") // or else it has none
			break
		}
	}
	if err := unix.Mount(Name, "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return failed("mount", "/proc", err)
	}
	return failed("mount", "/dev/pts", unix.Mount(Name, "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620"))
}

func isAt(fd int, name string) bool {
	var held, named unix.Stat_t
	return unix.Fstat(fd, &held) == nil && unix.Stat(name, &named) == nil && held.Dev == named.Dev && held.Ino == named.Ino
}

// beInit starts the program, and exits when that does or when herma has gone. The kernel then ends
// all that is left in the namespace. It returns only if the program could not be started.
func (s *Spec) beInit(reply *os.File, line int, caught <-chan chan os.Signal) error {
	// Only this thread is confined, so nothing inside may reach the memory that the others share.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	signals := <-caught
	if err := hear(line, make([]byte, 1)); err != nil { // it comes once the keeper is ready
		return err
	}
	program, err := syscall.ForkExec(s.Program, s.Args, &syscall.ProcAttr{Env: s.Env, Files: []uintptr{0, 1, 2}})
	if err != nil {
		return failed("exec", s.Program, err)
	}
	_, _ = reply.WriteString(Ready) // if herma has gone, the line says so
	go relay(signals, program)
	go answer(line)
	for {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, unix.WUNTRACED, nil); {
		case err != nil && !errors.Is(err, unix.EINTR):
			syscall.Exit(exitFailed)
		case pid != program:
		case status.Stopped():
			_ = send(line, []byte{Stopped, byte(status.StopSignal())})
		case status.Signaled():
			syscall.Exit(128 + int(status.Signal()))
		default:
			syscall.Exit(status.ExitStatus())
		}
	}
}

// catchSignals works in the background, since it waits for other threads a dozen times.
func catchSignals() <-chan chan os.Signal {
	caught := make(chan chan os.Signal, 1)
	go func() {
		signals := make(chan os.Signal, 8)
		for _, number := range [...]os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
			if !signal.Ignored(number) {
				signal.Notify(signals, number)
			}
		}
		caught <- signals
	}()
	return caught
}

// relay passes on what is sent to this process group, if the program has left it.
func relay(signals <-chan os.Signal, program int) {
	for number := range signals {
		if group, err := unix.Getpgid(program); err == nil && group != unix.Getpgrp() {
			_ = unix.Kill(program, number.(syscall.Signal)) // it may have just ended
		}
	}
}

// answer connects herma to the ports that it asks for, for as long as it lives.
func answer(line int) {
	for {
		var port [2]byte
		if hear(line, port[:]) != nil {
			syscall.Exit(exitFailed)
		}
		_ = send(line, []byte{Dialled}, dial(uint16(port[0])<<8|uint16(port[1]))...) // the next read fails too
	}
}

// dial returns no socket if nothing listens. A server for "localhost" may have taken either address.
func dial(port uint16) []int {
	for _, address := range [...]Address{{127<<24 | 1, port}, {0, port}} {
		family, name := address.socketName()
		fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			continue
		}
		// A server that accepts nothing must not keep this process from seeing herma go.
		// With a timeout, though, the kernel does not restart the call after a signal.
		err = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 1})
		for isDue := err == nil; isDue; isDue = errors.Is(err, unix.EINTR) {
			err = unix.Connect(fd, name)
		}
		if err == nil {
			return []int{fd}
		}
		unix.Close(fd)
	}
	return nil
}
