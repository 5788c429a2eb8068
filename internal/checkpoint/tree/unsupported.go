//go:build !unix

package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
)

var errSystem = errors.New("undo needs Linux or macOS")

// Cursor can do nothing on this system.
type Cursor struct{}

func (*Scanner) Scan(_ context.Context, old *Index, _ []string) (Scan, error) {
	return Scan{Index: old}, errSystem
}
func (*Scanner) Look(context.Context, *Cursor, string) (Entry, error) { return Entry{}, errSystem }
func (*Cursor) Close()                                                {}
func (*Cursor) Stat(string) (Entry, error)                            { return Entry{}, errSystem }
func (*Cursor) Open(string) (*os.File, error)                         { return nil, errSystem }
func (*Cursor) Remove(string, Entry) error                            { return errSystem }
func (*Cursor) Put(*objects.Store, string, Entry, Entry) error        { return errSystem }
func (*Cursor) SetAttributes(string, Entry) error                     { return errSystem }
func (*Cursor) SetMode(string, uint32) error                          { return errSystem }
func SpaceOf(info fs.FileInfo) int64                                  { return info.Size() }
func (*Cursor) Move(string, Entry, string, Entry) error               { return errSystem }
func Born(string) int64                                               { return 0 }
