package preview

import "io/fs"

const onlyFolder = 0

func identity(fs.FileInfo) (device, names uint64) { return 0, 1 }

func sameOwner(_, _ fs.FileInfo) bool { return true }

func isReadable(Victim) bool { return true }
