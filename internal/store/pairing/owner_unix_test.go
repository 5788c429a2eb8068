//go:build unix

package pairing

import (
	"io/fs"
	"os"
	"syscall"
	"testing"
)

func TestRootKeepsTheHomesOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can write into another user's home")
	}
	s := newScratch(t)
	s.want(os.Chown(s.home.Dir, 10000, 10000), nil)
	s.approve("slack", s.request("slack", "a", nil), nil)
	s.walk(func(name string, info fs.FileInfo) {
		same(t, "the owner of "+name, info.Sys().(*syscall.Stat_t).Uid, 10000)
	})
}

func TestWideModeIsNarrowed(t *testing.T) {
	s := newScratch(t)
	s.put("pairing/slack-approved.json", "{}")
	s.approve("slack", s.request("slack", "a", nil), nil)
	s.walk(func(name string, info fs.FileInfo) { same(t, "others' rights to "+name, info.Mode()&0o077, 0) })
}
