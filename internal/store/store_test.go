package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestANewDatabaseIsPrivateAndANewerOneIsRefused(t *testing.T) {
	home := filepath.Join(t.TempDir(), "a b?c#d%e")
	db, err := Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(Path(home)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	if _, err := db.Exec("PRAGMA user_version = 999"); err != nil {
		t.Fatal(err)
	}
	db.Close()
	if _, err := Open(t.Context(), home); err == nil || !strings.Contains(err.Error(), "upgrade herma") {
		t.Errorf("got %v", err)
	}
}

func TestADamagedDatabaseIsReportedAndLeftAlone(t *testing.T) {
	home, junk := t.TempDir(), strings.Repeat("not SQLite\n", 100)
	if err := os.WriteFile(Path(home), []byte(junk), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Open(t.Context(), home)
	if after, _ := os.ReadFile(Path(home)); err == nil || !strings.Contains(err.Error(), Path(home)) || string(after) != junk {
		t.Errorf("got %v", err)
	}
}
