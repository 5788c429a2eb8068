package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules/wording"
	"github.com/herma-guard/herma/internal/textfile"
)

// isProduction leaves out an address's password and query, in which any letters may stand.
func isProduction(w word.Word) bool {
	text, _, _ := strings.Cut(w.Text, "?")
	if at := strings.LastIndexByte(text, '@'); at >= 0 && strings.Contains(text[:at], ":") {
		text = text[at:]
	}
	return w.Origin&word.Production != 0 && word.HasHole(w.Text) || word.NamesProduction(text)
}

func clueIn(w word.Word) string {
	if word.NamesProduction(w.Text) {
		return w.Text
	}
	return "a variable that is named for production"
}

// productionWord returns the argument that names production, or "". A file counts only if files say where to go.
func (c *call) productionWord(files bool) string {
	const aboutSomethingElse = "-m --message --description --title --comment --configuration --mode --grep -k"
	args := c.Args()
	for i, arg := range args {
		name, value, attached := strings.Cut(arg.Text, "=")
		if !attached {
			value = name
		}
		isFile := !strings.Contains(value, ":") && (strings.Contains(value, "/") || getopt.Listed(".sql .js .ts .py .dump .gz .csv", path.Ext(value)))
		isFile = isFile && name != "--config" && (i == 0 || args[i-1].Text != "--config")
		isText := strings.ContainsAny(arg.Text, " \n") && !strings.Contains(arg.Text, "host=")
		if isProduction(arg) && !isText && (files || !isFile) && !getopt.Listed(aboutSomethingElse+" NODE_ENV", name) &&
			(i == 0 || !getopt.Listed(aboutSomethingElse, args[i-1].Text)) {
			return clueIn(arg)
		}
	}
	return ""
}

// productionOption returns the value that points tests at production, or "".
func (c *call) productionOption() string {
	args := c.Args()
	for i, arg := range args {
		name, _, attached := strings.Cut(arg.Text, "=")
		if !attached && i > 0 && strings.HasPrefix(args[i-1].Text, "-") {
			name = args[i-1].Text
		} else if !attached {
			name = ""
		}
		if (wording.NamesTarget(name) || strings.Contains(arg.Text, "://")) && isProduction(arg) {
			return clueIn(arg)
		}
	}
	return ""
}

// productionSetting says what points the call at production besides its own words: the launcher that takes it there, or a variable.
func (c *call) productionSetting() string {
	for via := c.Via; via != nil && c.Place == programs.Remote; via = via.Via {
		if via.Place != programs.Here {
			continue
		}
		if word.NamesProduction(c.Host) {
			return c.Host
		}
		if clue := (&call{Call: via}).productionAccount(); clue != "" {
			return clue
		}
		break
	}
	return c.productionVariable()
}

// productionVariable returns the name of a variable with which the command points the call at production, or "".
func (c *call) productionVariable() string {
	const most = 32 // keeps the cost linear
	if c.aimed == nil {
		c.aimed = []string{}
		for _, other := range c.report.Calls {
			if other.Name != shell.Assign || len(c.aimed) == most {
				continue
			}
			name, value, _ := strings.Cut(other.Args()[0].Text, "=")
			if isProduction(other.Args()[0].With(value)) && wording.NamesTarget(name) && !slices.Contains(c.aimed, name) {
				c.aimed = append(c.aimed, name)
			}
		}
	}
	for _, name := range c.aimed {
		if slices.ContainsFunc(c.Assigned(name), isProduction) {
			return name + " set to production"
		}
	}
	return ""
}

// productionDatabase says where the usual variable for a database names production: in the agent's
// environment, or else in the folder's .env, unless one of some other files is there to be read instead.
func (c *call) productionDatabase(instead string) string {
	const names = "DATABASE_URL DATABASE_URI DATABASE_HOST DB_URL DB_HOST PGHOST POSTGRES_URL MYSQL_HOST MONGO_URL MONGO_URI MONGODB_URI SQLALCHEMY_DATABASE_URI"
	if c.Place != programs.Here || c.Paths.Remote || c.settings.Known.Environ == nil ||
		slices.ContainsFunc(strings.Fields(names+" TEST_DATABASE_URL"), func(name string) bool { return c.Assigned(name) != nil }) {
		return ""
	}
	key := c.Dir + "\x00" + instead
	if clue, known := c.databases[key]; known {
		return clue
	}
	clue, settled := "", map[string]bool{}
	read := func(lines []string, where string) {
		for _, line := range lines {
			name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
			if name = strings.TrimSpace(name); !settled[name] && getopt.Listed(names+" TEST_DATABASE_URL", name) {
				value, _, _ = strings.Cut(value, " #")
				if settled[name] = true; getopt.Listed(names, name) && isProduction(word.Literal(value)) {
					clue = name + " set to production in " + where
				}
			}
		}
	}
	read(c.settings.Known.Environ(), "the environment")
	if word.IsLiteral(c.Dir) && !slices.ContainsFunc(strings.Fields(instead), func(name string) bool { return exists(path.Join(c.Dir, name)) }) {
		text, _ := textfile.Decode([]byte(readSmall(path.Join(c.Dir, ".env")))) // what is no text sets nothing
		read(strings.Split(text, "\n"), ".env")
	}
	if instead != "" && settled["TEST_DATABASE_URL"] {
		clue = ""
	}
	if c.databases == nil {
		c.databases = map[string]string{}
	}
	c.databases[key] = clue
	return clue
}

// productionDestination returns where in production the call sends files, or "".
func (c *call) productionDestination(line *wording.Line) string {
	switch {
	case c.is("scp rsync"):
		t := programs.ParseTransfer(c.Name, c.Args())
		if _, _, remote := programs.CutHost(t.Destination.Text); remote && isProduction(t.Destination) && (c.Name == "scp" || !t.IsDryRun()) {
			return clueIn(t.Destination)
		}
	case c.is("git"):
		if m := onGit("push", pushValues, pushesToProduction)(c); m != nil {
			return m.detail
		}
	case c.is("curl") && c.says("-T|--upload-file|-X=put|--request=put"), (!c.Modelled || c.listed) && line.Uploads():
		return cmp.Or(c.productionWord(false), c.productionSetting())
	case (!c.Modelled || c.listed) && line.Copies():
		to := c.lastOperand()
		if _, _, remote := programs.CutHost(to.Text); remote && isProduction(to) {
			return clueIn(to)
		} else if remote {
			return cmp.Or(c.productionAccount(), c.productionSetting())
		}
	}
	return ""
}

// lastOperand passes over what may be an option's value, unless that is an address.
func (c *call) lastOperand() word.Word {
	for i, arg := range slices.Backward(c.Args()) {
		if !strings.HasPrefix(arg.Text, "-") && (strings.Contains(arg.Text, ":") || !wording.MayTakeValue(c.Argv[i].Text)) {
			return arg
		}
	}
	return word.Word{}
}

func (c *call) productionAccount() string {
	const options = "--profile --project --context --namespace -n --account-name --app -a"
	args := c.parse(options)
	if i := slices.IndexFunc(args.Values(options), isProduction); i >= 0 {
		return clueIn(args.Values(options)[i])
	}
	return ""
}

// pushesToProduction goes by a remote that is named for it, or by a branch that has no other name.
func pushesToProduction(g *gitCall) *match {
	for i, operand := range g.Operands {
		branch := strings.TrimPrefix(operand.Text[strings.LastIndexByte(operand.Text, ':')+1:], "refs/heads/")
		if !g.isDryRun() && (i == 0 && isProduction(operand) || getopt.Listed("prod production", branch)) {
			return &match{detail: clueIn(operand)}
		}
	}
	return nil
}
