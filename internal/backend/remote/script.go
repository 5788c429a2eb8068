package remote

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/backend"
)

const (
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	digits  = "0123456789"

	// busyFile is touched by each command in a place that has a Watchdog.
	busyFile = "/dev/shm/.herma-busy"
)

// bootstrap runs the script that arrives on standard input, unless it was cut
// short of its closing NUL. It is one plain line, since a login shell reads it first.
const bootstrap = `IFS= read -r -d "" herma && eval "$herma"`

// bash returns the arguments that run a script under the name that Watchdog knows.
func bash(script string) []string { return []string{"bash", "--norc", "-c", script, "herma-job"} }

// supervisor runs a command between two marks. The first carries its process
// group, and the second its exit status, negated so as not to pass for one.
const supervisor = `trap : HUP INT QUIT TERM
herma_job() {
	trap : HUP INT QUIT TERM
	%[4]s
	{ (
		exec 2>&4 4>&-
		%[2]s
	); } 4>&2 2>/dev/null
	printf '\036%[1]s-%%d;' $?
	%[3]s
}
herma_relay() { trap '' HUP INT QUIT TERM; cat || exec cat >/dev/null; } 2>/dev/null
`

// jobScript builds the script for one command. The relays let a process left
// in the background go on writing after the connection has closed.
func jobScript(command backend.Command, mark, tag string, merged bool) string {
	begin := `printf '\036` + mark + `%d;' "${BASHPID:-$(exec sh -c 'echo $PPID')}"; `
	stderrMark, ownGroup, launch := "", "set -m", "herma_job 2>&1 | herma_relay"
	switch {
	case command.PTY:
		begin = terminalSize(command) + fmt.Sprintf(`read -rs -t 120 -p $'\036'"%s$$;"`, mark)
		ownGroup, launch = "", "herma_job" // it has a session of its own, and must stay in the foreground
	case merged:
		begin += "read -r -t 120"
	default:
		stderrMark = fmt.Sprintf(`printf '\036%s0;' >&2`, mark)
		begin += stderrMark + "; read -r -t 120"
		launch = "{ herma_job 2>&1 >&3 3>&- | herma_relay >&2 3>&-; } 3>&1 | herma_relay"
	}
	body := begin + " && [[ $REPLY == go ]] || exit 125\n" + commandScript(command, tag)
	return fmt.Sprintf(supervisor, mark, body, stderrMark, ownGroup) + launch + "\n"
}

func terminalSize(command backend.Command) string {
	columns, rows := 80, 24
	if file, ok := command.Stdout.(*os.File); ok {
		if c, r, err := term.GetSize(int(file.Fd())); err == nil && c > 0 && r > 0 {
			columns, rows = c, r
		}
	}
	return fmt.Sprintf("stty sane rows %d cols %d 2>/dev/null; ", rows, columns)
}

func commandScript(command backend.Command, tag string) string {
	var s strings.Builder
	s.WriteString(`unset BASH_ENV ENV CDPATH GLOBIGNORE POSIXLY_CORRECT; export -n SHELLOPTS BASHOPTS; set -- "$BASH"` + "\n")
	if command.Dir != "" {
		s.WriteString("cd -- " + quote(command.Dir) + " || exit 125\n")
	}
	for _, variable := range command.Env {
		if name, value, _ := strings.Cut(variable, "="); !backend.ChangesMeaning(name) {
			s.WriteString("export " + name + "=" + quote(value) + " || exit 125\n")
		}
	}
	if command.Stdin == nil && !command.PTY {
		s.WriteString("exec </dev/null\n")
	}
	s.WriteString("export " + tag + `; exec -a bash "$1" --norc -c -- `)
	if len(command.Text) > backend.MaxArgument {
		s.WriteString(`'read -r -d "" -u 3; exec 3<&-; set -- "${REPLY%?}"; unset REPLY; eval "set --; $1"' 3<<<`)
	}
	return s.String() + quote(command.Text)
}

func validate(command backend.Command) error {
	if err := command.Check(); err != nil {
		return err
	}
	if command.Dir != "" && command.Dir[0] != '/' {
		return fmt.Errorf("directory %q is not absolute", command.Dir)
	}
	for _, variable := range command.Env {
		name, _, ok := strings.Cut(variable, "=")
		valid := ok && name != "" && strings.Trim(name, letters+digits) == "" && !strings.Contains(digits, name[:1])
		if !valid && !backend.ChangesMeaning(name) {
			return fmt.Errorf("cannot forward %.64q: a variable's name is letters, digits and _", name)
		}
	}
	return nil
}

// quote makes text one word of bash, in printable ASCII so that no locale reads it differently.
func quote(text string) string {
	quoted := append(make([]byte, 0, len(text)+3), "$'"...)
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			quoted = append(quoted, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + "'"
}

// ShellLine joins arguments for a place that takes a line of its own shell.
func ShellLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// Watchdog returns a script that ends once no command has run for the given
// time. A container that lives only as long as it does outlasts no crash.
func Watchdog(lifetime time.Duration) string {
	const text = `busy=%s idle=0; : >$busy.seen
while ((idle < %d)); do
	sleep %d; ((idle += %[3]d))
	if [[ $busy -nt $busy.seen ]] || grep -qs 'herma-jo[b]' /proc/[0-9]*/cmdline; then idle=0; : >$busy.seen; fi
done`
	seconds := max(int(lifetime.Seconds()), 1)
	return fmt.Sprintf(text, busyFile, seconds, min(max(seconds/10, 1), 30))
}
