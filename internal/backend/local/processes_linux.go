package local

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

func processes() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var all []process
	for _, entry := range entries {
		if p, ok := readProcess(entry.Name()); ok {
			all = append(all, p)
		}
	}
	if len(all) == 0 {
		return nil, os.ErrNotExist // /proc is not mounted
	}
	return all, nil
}

func readProcess(name string) (p process, alive bool) {
	var err error
	if p.pid, err = strconv.Atoi(name); err != nil {
		return p, false
	}
	stat, err := os.ReadFile("/proc/" + name + "/stat")
	if err != nil {
		return p, false
	}
	var state string
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	_, err = fmt.Sscan(string(afterName), &state, &p.parent, &p.group, &p.session)
	return p, err == nil && state != "Z"
}
