package errand

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
