package sandbox

import "io/fs"

// Windows has no sandbox, so no view is ever planned there.

func owner(fs.FileInfo) (uid, gid int) { return -1, -1 }

func hasOtherNames(fs.FileInfo) bool { return false }

func mayRead(string) bool { return false }

func mayWrite(string) bool { return false }
