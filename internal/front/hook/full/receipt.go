package full

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/toolcall"
)

// Codex shows a patch in a shell command to the hook twice, and an answer is
// used once. So the first showing leaves a receipt of what was allowed, which
// the second uses up.

const receiptLifetime = time.Minute

func receiptPath(home config.Home, call *toolcall.Event) string {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", call.Session.ID, call.Showing))
	return filepath.Join(home.Dir, "run", "receipts", fmt.Sprintf("%x", key[:16]))
}

func receiptLines(request *approval.Request) []string {
	lines := []string{"content " + request.Content}
	for _, f := range request.Findings {
		lines = append(lines, fmt.Sprintf("%s %q", f.Rule, f.Targets))
	}
	return lines
}

func leaveReceipt(home config.Home, call *toolcall.Event, request *approval.Request) error {
	path := receiptPath(home, call)
	folder := filepath.Dir(path)
	if err := atomicfile.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	unclaimed, _ := os.ReadDir(folder) // the next receipt sweeps again
	for _, entry := range unclaimed {
		if old := filepath.Join(folder, entry.Name()); !isFresh(old) {
			_ = os.Remove(old)
		}
	}
	return atomicfile.Write(path, []byte(strings.Join(receiptLines(request), "\n")), 0o600)
}

// takeReceipt reports whether all of a request was allowed at the call's first showing.
func takeReceipt(home config.Home, call *toolcall.Event, request *approval.Request) bool {
	path := receiptPath(home, call)
	text, err := os.ReadFile(path)
	if err != nil || !isFresh(path) || os.Remove(path) != nil {
		return false
	}
	allowed := strings.Split(string(text), "\n")
	return !slices.ContainsFunc(receiptLines(request), func(line string) bool { return !slices.Contains(allowed, line) })
}

func isFresh(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < receiptLifetime
}
