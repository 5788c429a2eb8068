//go:build !unix

package atomicfile

import (
	"io/fs"
	"os"
)

// KeepOwner does nothing: on Windows a new file inherits its folder's access rules.
func KeepOwner(*os.File, fs.FileInfo) error { return nil }

func adopt(string) {}
