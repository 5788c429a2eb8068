package points

import (
	"errors"
	"os"
)

// Windows has no sandbox, so nothing is mounted there.

func share(*os.File) error { return errors.ErrUnsupported }

func isLast(*os.File) bool { return false }
