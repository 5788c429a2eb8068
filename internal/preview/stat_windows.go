package preview

import "io/fs"

const onlyFolder = 0

func deviceOf(fs.FileInfo) uint64 { return 0 }
