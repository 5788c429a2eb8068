//go:build !linux

package sandbox

import (
	"errors"
	"sync"
)

// Only a command in Linux's namespaces has a keeper.
type keeper struct{}

func startKeeper(string, string, *Sentry) (*keeper, error) { return nil, errors.ErrUnsupported }

func (*keeper) finish(*sync.Map) {}
