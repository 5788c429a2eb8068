//go:build unix

// Package load holds the benchmark of a team's server: real processes on the PostgreSQL of .ci/postgres, which it restarts.
package load

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/retry"
	"github.com/herma-guard/herma/internal/server/db/dbtest"
)

const repository = "../../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type replica struct {
	process *exec.Cmd
	base    string
	admin   string // a token, which holds on both
}

type cluster struct {
	*testing.B
	database string
	replicas [2]replica
	client   *http.Client
	retries  atomic.Int64
}

func newCluster(b *testing.B) *cluster {
	c := &cluster{B: b, database: dbtest.Postgres(b), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * machines}}}
	home := b.TempDir()
	herma := filepath.Join(home, "herma")
	if out, err := exec.Command("go", "build", "-o", herma, repository+"/cmd/herma").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	for i := range c.replicas {
		r := &c.replicas[i]
		r.process = exec.Command(herma, "serve", "--database", c.database)
		r.process.Env = []string{"HOME=" + home}
		stdout := must(r.process.StdoutPipe())
		if err := r.process.Start(); err != nil {
			b.Fatal(err)
		}
		b.Cleanup(r.kill)
		link := regexp.MustCompile(`(http://[^/]+)(\S+)`).FindStringSubmatch(must(bufio.NewReader(stdout).ReadString('\n')))
		r.base = link[1]
		var session struct{ Token string }
		c.call(b.Context(), i, "", link[2], nil, &session)
		r.admin = session.Token
	}
	return c
}

func (r *replica) kill() {
	_ = r.process.Process.Kill()
	_ = r.process.Wait()
}

func (c *cluster) restartPostgres() {
	if out, err := exec.Command(repository+"/.ci/postgres", "restart").CombinedOutput(); err != nil {
		c.Error(err, string(out))
	}
}

// call does as the protocol says: it repeats what may pass, on the other replica. It posts a body, as JSON unless
// it is bytes, and gets without one. It returns 0 once ctx has ended.
func (c *cluster) call(ctx context.Context, first int, token, path string, body, reply any) (status int) {
	method := http.MethodGet
	data, isRaw := body.([]byte)
	if body != nil {
		if method = http.MethodPost; !isRaw {
			data = must(json.Marshal(body))
		}
	}
	for try := first; ctx.Err() == nil; try++ {
		request := must(http.NewRequestWithContext(ctx, method, c.replicas[try%2].base+path, bytes.NewReader(data)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/json"}}
		if response, err := c.client.Do(request); err == nil {
			text, err := io.ReadAll(response.Body)
			response.Body.Close()
			if status = response.StatusCode; err == nil && status < 500 && status != http.StatusTooManyRequests {
				if status != http.StatusOK && status != http.StatusConflict || json.Unmarshal(text, reply) != nil {
					c.Errorf("%s: %d %s", path, status, text)
				}
				return status
			}
		}
		c.retries.Add(1)
		_ = retry.Sleep(ctx, rand.N(500*time.Millisecond))
	}
	return 0
}
