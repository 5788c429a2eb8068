package shell

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Affect records an effect.
func (c *command) Affect(e programs.Effect) {
	if !c.w.spend(&c.f, stepCost+len(e.Target.Text)) {
		return
	}
	c.showWritten(&e)
	effect := Effect{Effect: e, Site: c.f.site, Call: c.call}
	if e.Kind.OnFile() {
		if e.Target.Text == "" || e.Target.Text == "/dev/null" && e.Kind != programs.Delete {
			return
		}
		if host, ok := socketHost(e.Target.Text); ok {
			effect.Kind, effect.Target.Text = programs.Connect, host
		} else {
			c.locateFile(&effect)
			c.track(&effect)
		}
		if effect.Kind == programs.Read && c.f.site.Place == programs.Here {
			c.f.out.noteSource(effect.Path)
		}
	}
	c.w.report.Effects = append(c.w.report.Effects, effect)
}

// socketHost knows the names through which bash opens a connection.
func socketHost(path string) (string, bool) {
	if !strings.HasPrefix(path, "/dev/tcp/") && !strings.HasPrefix(path, "/dev/udp/") {
		return "", false
	}
	host, _, _ := strings.Cut(path[len("/dev/tcp/"):], "/")
	return "tcp://" + host, true
}

func (c *command) locateFile(e *Effect) {
	if e.Spelled = e.Target.Text; !word.IsRooted(e.Spelled) {
		e.Spelled = c.dir() + "/" + e.Spelled
	}
	e.Real = c.resolve(e.Spelled, !e.Replaces)
	if e.Path = e.Real; e.Real != e.Spelled { // what resolves to itself is clean already
		e.Path = word.Abs("/", e.Spelled)
	}
}

// Launch walks a command that a program starts.
func (c *command) Launch(launch programs.Launch) {
	if len(launch.Argv) == 0 && launch.Script.Text == "" {
		return
	}
	child := c.child()
	site := &child.f.site
	site.Bulk, site.Detached = site.Bulk || launch.Bulk, site.Detached || launch.Detached
	if launch.NoStdin {
		child.f.stdin = []programs.Stream{{}}
	}
	if launch.Place != programs.Here {
		child.goElsewhere(&launch)
	}
	if launch.OtherUser && site.Place == programs.Here {
		child.st = child.st.putValue("HOME", scalar(word.Word{Text: "/root"}))
	}
	if launch.Dir.Text != "" {
		child.st = child.st.movedTo(word.Abs(child.dir(), launch.Dir.Text))
	}
	child.load(launch.Loads)
	for _, assignment := range launch.Env {
		if name, text, _ := strings.Cut(assignment.Text, "="); isName(name) {
			child.setVariable(name, scalar(assignment.With(text)), true)
		}
	}
	if len(launch.Argv) > 0 {
		child.execute(launch.Argv)
	} else {
		child.runShell(programs.Code{Dialect: programs.BashOrPOSIX, Text: programs.Stream{Word: launch.Script}}, nil)
	}
	if child.printed.pieces > 0 {
		c.Print(child.printed.stream())
	}
}

// child returns the command for a process that this one starts.
func (c *command) child() *command {
	child := &command{w: c.w, f: c.f, st: c.st, runs: c.runs, call: c.call}
	child.f.via, child.f.exits = c.call, nil
	return child
}

// elsewhereHome stands for the home on a machine of which nothing is known.
const elsewhereHome = "/home/user"

func (c *command) goElsewhere(launch *programs.Launch) {
	machine := &Machine{
		Dir:   elsewhereHome,
		Paths: paths.New(paths.Options{Home: elsewhereHome, Remote: true}),
		Vars:  map[string]string{"HOME": elsewhereHome},

		walker: c.w, place: launch.Place,
	}
	c.st = state{machine: machine}
	c.f.site.Paths, c.f.site.Place, c.f.site.Host = machine.Paths, launch.Place, launch.Host
}

// Unclear records what a program does that cannot be followed.
func (c *command) Unclear(reason string) {
	if !c.f.lenient {
		c.w.gap(c.f.site, Unclear, reason)
	}
}

// Captured reports whether anything reads the output.
func (c *command) Captured() bool { return c.f.out != nil }

// Print adds to the output.
func (c *command) Print(stream programs.Stream) {
	if c.f.out == nil && !c.f.muted {
		c.show(stream.Origin)
	}
	if c.f.out != nil && c.w.spend(&c.f, len(stream.Text)) {
		c.printed.add(stream)
	}
}

// Abs returns the clean path that a name means here.
func (c *command) Abs(path string) string { return word.Abs(c.dir(), path) }

// Project returns the session's project, or "".
func (c *command) Project() string { return c.f.site.Paths.Project }

// Getenv returns a variable's value if it is known.
func (c *command) Getenv(name string) (string, bool) {
	if !isName(name) {
		return "", false
	}
	text := c.lookup(name).first().Text
	return text, text != word.Hole
}
