package local

import "golang.org/x/sys/unix"

const zombie = 5 // SZOMB in sys/proc.h

func processes() ([]process, error) {
	entries, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var all []process
	for _, e := range entries {
		if e.Proc.P_stat != zombie {
			all = append(all, process{pid: int(e.Proc.P_pid), parent: int(e.Eproc.Ppid), group: int(e.Eproc.Pgid)})
		}
	}
	return all, nil
}
