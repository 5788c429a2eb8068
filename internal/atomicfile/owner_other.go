//go:build !unix

package atomicfile

import (
	"io/fs"
	"os"
)

// On Windows a new file inherits its folder's access rules.

func keepOwner(*os.File, fs.FileInfo) error { return nil }

func adopt(string) {}
