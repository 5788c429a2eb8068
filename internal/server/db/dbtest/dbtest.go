// Package dbtest gives tests an empty store on each database.
package dbtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/herma-guard/herma/internal/backend/backendtest"
)

// Postgres returns the address of a new, empty schema on the server that .ci/postgres has started.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("HERMA_TEST_POSTGRES")
	if server == "" {
		backendtest.Skip(t, `it needs PostgreSQL: eval "$(.ci/postgres up)"`)
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, server, "DROP SCHEMA "+schema+" CASCADE") })
	query := address.Query()
	query.Set("search_path", schema)
	query.Set("application_name", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// Exec runs a statement on a connection of its own.
func Exec(t testing.TB, address, statement string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}
