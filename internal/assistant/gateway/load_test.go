//go:build unix

package gateway

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
)

// spawn runs the gateway as a process. The result sends it SIGKILL.
func (r *rig) spawn() (kill func()) {
	self, err := os.Executable()
	pt.Must(r.t, err)
	var output pt.Log
	child := exec.Command(self)
	child.Dir, child.Env, child.Stderr = r.dir, append(slices.Clone(r.environ), childVariable+"=1", "GORACE=halt_on_error=1"), &output
	pt.Must(r.t, child.Start())
	kill = sync.OnceFunc(func() {
		_ = child.Process.Kill() // If it has ended, its output says why.
		_ = child.Wait()
		pt.Same(r.t, "the gateway's output", output.String(), "")
	})
	r.t.Cleanup(kill)
	return kill
}

// caller is a person with a folder, who allows its deletion or denies it.
type caller struct {
	*person
	name   string
	allows bool
	prompt pt.Post
}

func (c *caller) latest(text string) (pt.Post, bool) {
	for _, post := range slices.Backward(c.Posts(c.chat)[c.read:]) {
		if strings.Contains(post.Text, text) {
			return post, true
		}
	}
	return pt.Post{}, false
}

func (c *caller) has(text string) bool {
	_, found := c.latest(text)
	return found
}

func (c *caller) answer() {
	c.Press(c.id, c.prompt, dataOf(c.t, c.prompt, map[bool]string{true: "Allow once", false: "Deny"}[c.allows]))
}

func (c *caller) verdict() string {
	return map[bool]string{true: "Allowed once by ", false: "Denied by "}[c.allows] + c.id
}

// awaitAll is patient for each caller in turn, so it gives up only when progress stops.
func awaitAll(callers []*caller, what string, holds func(*caller) bool) {
	for _, c := range callers {
		for deadline := time.Now().Add(2 * time.Minute); !holds(c); time.Sleep(5 * pt.Second) {
			if time.Now().After(deadline) {
				c.t.Fatalf("%s: gave up waiting until %s: %+v", c.name, what, c.Posts(c.chat))
			}
		}
	}
}

func askAll(callers []*caller) {
	for _, c := range callers {
		c.say("do run rm -rf " + c.name)
	}
	awaitAll(callers, "it is asked", func(c *caller) (asked bool) {
		c.prompt, asked = c.latest("Press a button")
		return asked
	})
	for _, c := range callers {
		holds(c.t, "the prompt", c.prompt.Text, "rm -rf "+c.name+"\n", true)
	}
}

func TestAThousandWaitingSessionsSurviveAKill(t *testing.T) {
	const sessions = 1000
	r := prepare(t, "undo: {enabled: false}\n")
	r.allow("*")
	callers := make([]*caller, sessions)
	for i := range callers {
		callers[i] = &caller{person: r.private(i), name: fmt.Sprint("folder", i), allows: i%3 == 0}
		r.folder(callers[i].name)
	}
	began, kill := time.Now(), r.spawn()
	askAll(callers)
	pt.Eventually(t, "all wait at once", func() bool { return r.status().Waiting == sessions })
	t.Logf("%d requests were waiting at once after %v", sessions, time.Since(began).Round(time.Second))

	// Each first tries the next caller's button. The kill falls among the answers.
	for i, c := range callers[:sessions/2] {
		r.Press(c.id, c.prompt, dataOf(t, callers[i+1].prompt, "Allow once"))
		c.answer()
	}
	awaitAll(callers[:sessions/10], "it has its result", func(c *caller) bool { return c.has("result ") })
	kill()
	restarted := time.Now()
	r.spawn()
	awaitAll(callers, "its request is closed", func(c *caller) bool {
		return (c.has(c.verdict()) || c.has("was not carried out: the gateway restarted")) && (c.has("result ") || c.has(interrupted))
	})
	var again []*caller
	for _, c := range callers {
		pt.Same(t, c.name+" has buttons left", r.Posts(c.chat)[0].Buttons != nil, false)
		if !c.has(c.verdict()) {
			pt.Same(t, c.name+" is there with no answer on record", r.exists(c.name), true)
		}
		if !c.has(c.verdict()) || c.allows && !c.has("result ") {
			again = append(again, c)
		}
	}
	t.Logf("after the kill, %d answers stood and %d callers were told to ask again, within %v", sessions-len(again), len(again), time.Since(restarted).Round(time.Second))

	for _, c := range again {
		r.folder(c.name)
		r.Press(c.id, c.prompt, dataOf(t, c.prompt, "Allow once")) // stale
	}
	askAll(again)
	for _, c := range again {
		c.answer()
	}
	awaitAll(again, "it has its result", func(c *caller) bool { return c.has("result ") && c.has(c.verdict()) })
	for _, c := range callers {
		pt.Same(t, c.name+" is there", r.exists(c.name), !c.allows)
		c.read = 0
		pt.Same(t, c.name+" got another's answer", c.has(map[bool]string{true: "Denied by", false: "Allowed once by"}[c.allows]), false)
	}
	t.Logf("every folder is as its owner decided, after %v", time.Since(began).Round(time.Second))
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func diskUse(t *testing.T, dir string) (size int) {
	pt.Must(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += int(info.Size())
		}
		return nil
	}))
	return size
}

func TestAFloodOfStrangersIsBoundedAndStarvesNobody(t *testing.T) {
	const strangers, wave = 100_000, 2000
	r := prepare(t, "")
	r.run()
	ada := r.private(1)
	ada.say("first").gets("heard first")
	heapBefore, diskBefore, began := heap(), diskUse(t, r.home.Dir), time.Now()
	var waits []time.Duration
	for sent := 0; sent < strangers; sent += wave {
		for i := range wave {
			r.Say(pt.Said{User: r.User(100 + sent + i), Text: "let me in"})
		}
		asked := time.Now()
		ada.say("/status").gets("Backend")
		waits = append(waits, time.Since(asked))
	}
	ada.say(r.folder("a")).prompt()
	ada.say("yes").gets(ran)
	grownHeap, grownDisk, codes := heap()-heapBefore, diskUse(t, r.home.Dir)-diskBefore, 0
	for i := range strangers {
		codes += len(r.Posts(r.private(100 + i).chat))
	}
	slices.Sort(waits)
	t.Logf("%d strangers in %v: %d codes, heap +%d kB, files +%d kB, of which the log is %d kB; behind %d strangers a known user waited %v (median), %v at most",
		strangers, time.Since(began).Round(time.Second), codes, grownHeap>>10, grownDisk>>10, len(r.log())>>10, wave,
		waits[len(waits)/2].Round(time.Millisecond), waits[len(waits)-1].Round(time.Millisecond))
	if codes != 3 || grownHeap > 16<<20 || grownDisk > 2<<20 {
		t.Error("want 3 codes, under 16 MiB of heap and under 2 MiB of files")
	}
	r.stop()
	holds(t, "the log", r.log(), "too many to list", true)
}
