package keep

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
