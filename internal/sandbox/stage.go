package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/door"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// Stage changes cmd, whose SysProcAttr is set, to start the second stage, which waits to be instructed. With a Tree it
// stays, as the program's parent. The caller closes cmd's ExtraFiles, and the Launch.
func (s *Sandbox) Stage(cmd *exec.Cmd) (*Launch, error) {
	l := s.newLaunch()
	specEnd, toStage, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reply, replyEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, specEnd.Close(), toStage.Close())
	}
	ends := []*os.File{specEnd, replyEnd}
	if l.toStage, l.reply = toStage, reply; s.kernel.namespaces != noNamespaces {
		var lineEnd *os.File
		if l.line, lineEnd, err = openLine(); err != nil {
			return nil, errors.Join(err, specEnd.Close(), toStage.Close(), reply.Close(), replyEnd.Close())
		}
		ends = append(ends, lineEnd)
	}
	cmd.Path, cmd.Args = "/proc/self/exe", []string{confine.Name, strconv.Itoa(3 + len(cmd.ExtraFiles))}
	cmd.ExtraFiles = append(cmd.ExtraFiles, ends...)
	// The command's variables, such as LD_PRELOAD, must not act before it is confined.
	cmd.Dir, cmd.Env = "/", []string{"GOMAXPROCS=1"}
	if s.kernel.namespaces.enter(cmd.SysProcAttr, s.options.NoNetwork); s.options.Tree != nil {
		isolate(cmd.SysProcAttr)
	}
	return l, nil
}

// Instruct plans in the background, and then has the second stage run the program. Without a whole plan that runs nothing.
// A tree's must have been started.
func (l *Launch) Instruct(program *exec.Cmd, needs need.Set, doors *door.Set) error {
	if slices.ContainsFunc(slices.Concat(program.Env, program.Args), func(text string) bool { return strings.ContainsRune(text, 0) }) {
		return errors.New("a variable or an argument holds a NUL byte")
	}
	s := l.owner
	spec := &confine.Spec{
		Label: l.label, Loopback: s.options.NoNetwork, Init: s.options.Tree != nil, Listen: addressesOf(doors),
		Dir: program.Dir, Program: program.Path, Args: program.Args, Env: program.Environ(),
	}
	if s.kernel.namespaces == oneUser {
		spec.UserMap, spec.GroupMap = sameID(os.Geteuid()), sameID(os.Getegid())
	}
	l.planning.Add(1)
	l.line.listen(doors, l.ward)
	go func() {
		defer l.planning.Done()
		if l.view, l.unplanned = l.plan(program, needs); l.unplanned != nil {
			l.toStage.Close()
			return
		}
		if s.addView(spec, l.view); spec.Unmirrored != nil && isLocalDisk(path.Dir(l.skeleton)) {
			spec.Skeleton = l.skeleton
		}
		if spec.Init { // at once, since starting the keeper holds up other goroutines
			l.send(spec.Encode())
		} else {
			go l.send(spec.Encode())
		}
		l.unplanned = l.Keep() // a tree's can start while it mounts
		if l.lookout.record(l.keeper.journal()); spec.Init {
			l.line.begin(l.unplanned == nil)
		}
	}()
	return nil
}

// send may block, if the second stage is never started.
func (l *Launch) send(spec string) {
	_, _ = l.toStage.WriteString(spec) // the second stage notices a short write
	l.toStage.Close()
}

func addressesOf(doors *door.Set) (addresses []confine.Address) {
	if doors == nil {
		return nil
	}
	for _, address := range doors.Addresses {
		at := confine.Address{Port: address.Port()}
		if ip := address.Addr().Unmap(); ip.Is4() {
			at.IPv4 = binary.BigEndian.Uint32(ip.AsSlice())
		}
		addresses = append(addresses, at)
	}
	return addresses
}

func sameID(id int) string { return fmt.Sprintf("%d %[1]d 1", id) }

func (s *Sandbox) addView(spec *confine.Spec, v *view) {
	if s.kernel.namespaces != noNamespaces {
		if spec.Rules, spec.Pins = v.mirrored(), v.pins(); v.apart != nil {
			spec.Unmirrored = v.rules()
		}
		// With no Landlock to forbid mounts, a nested namespace could shed the pins.
		spec.NoNesting = s.kernel.landlock == 0 && s.kernel.namespaces != mountOnly
	}
	if hasMirrors := spec.Unmirrored != nil; s.kernel.hasWarden() {
		// In a tree, a file that is replaced from outside could be removed before it is covered again.
		spec.Ward = warden.Filter(warden.Extras{Removals: spec.Init || hasMirrors, Locks: hasMirrors, Reads: len(v.exposed) > 0})
	}
	s.addLandlock(spec, v)
}

// Err says, once the process has exited, why the command never started.
func (l *Launch) Err() error {
	if l.reply == nil {
		return nil
	}
	if l.planning.Wait(); l.unplanned != nil {
		return fmt.Errorf("preparing the sandbox: %w", l.unplanned)
	}
	reply, err := io.ReadAll(l.reply)
	if err != nil || string(reply) == confine.Ready {
		return err
	}
	reason := strings.TrimPrefix(string(reply), confine.Ready)
	if reason == "" {
		reason = "its second stage ended without a word"
	}
	return fmt.Errorf("the sandbox could not be set up, so the command has not run: %s", reason)
}
