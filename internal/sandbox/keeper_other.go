//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"sync"

	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// Only a command in Linux's namespaces has a keeper.
type keeper struct{}

func startKeeper(string, string, string, []string) (*keeper, error) {
	return nil, errors.ErrUnsupported
}

func (*keeper) journal() *os.File { return nil }

func (*keeper) takeOver(warden.Post) {}

func (*keeper) finish(*sync.Map, bool) {}

func (*keeper) stays() bool { return false }
