package pack

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const sample = `rules:
  - id: shipit.promote
    program: shipit
    command: release promote   # in order
    flags: [--prod, --env=live*, -P]
    unless: --check
    verdict: block
    title: Promotes a release
    match: ["shipit release promote --prod"]
    pass: ["shipit release promote --staging"]
`

func parsed(t *testing.T, text string) *Pack {
	t.Helper()
	p, err := Parse("a.yaml", []byte(text), User)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAFormFitsHoweverItIsSpelled(t *testing.T) {
	form := parsed(t, sample).Rules[0].Forms[0]
	for line, want := range map[string]Fit{
		"release promote --prod": Fits, "--prod release promote": Fits, "-c a.yml release --prod promote v2": Fits, "Release PROMOTE --Prod=true": Fits,
		"release promote --env live-eu": Fits, "release promote --env=live": Fits, "release promote -vP": Fits, "release promote -prod": Fits,
		"release promote": Differs, "release promote --prod=false": Differs, "release promote --env staging": Differs, "release promote -p": Differs,
		"promote release --prod": Differs, "help release promote --prod": Differs, "release promote --production": Differs,
		"release promote --prod --check": Excused, "release promote --prod -- --check": Fits,
		"release " + word.Hole + " --prod": MayFit, "release promote --env " + word.Hole: MayFit, "release promote " + word.Hole: Differs,
	} {
		var args []word.Word
		for text := range strings.SplitSeq(line, " ") {
			args = append(args, word.Word{Text: text})
		}
		if got := form.Fit(args); got != want {
			t.Errorf("%q: got %d, want %d", line, got, want)
		}
	}
}

func TestAPackReadsTheSameAsPeopleSaveIt(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, text := range []string{
		"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), wide, strings.TrimSpace(sample), sample + "---\n",
		strings.NewReplacer("program: shipit", "program: [./bin/Shipit.exe]", "block", "Block", "--env=live*", "--env live*", "release promote  ", "Release  promote").Replace(sample),
	} {
		if got, want := parsed(t, text), parsed(t, sample); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
	for _, text := range []string{"", "# nothing yet\n", "rules:\n", "rules: []\n"} {
		if p := parsed(t, text); len(p.Rules) > 0 {
			t.Errorf("%q has rules", text)
		}
	}
}

func TestAFaultNamesItsLine(t *testing.T) {
	for _, tc := range [][3]string{
		{"rules:", "rule:", `a.yaml:1: unknown key "rule"`},
		{"verdict: block", "verdict: allow", "a.yaml:7: verdict is"},
		{"verdict: block", "verdikt: block", `a.yaml:7: unknown key "verdikt"`},
		{"verdict: block", "traits: [opens-protected]", `a.yaml:7: unknown key "traits"`},
		{"verdict: block", "always: whole-rule", `a.yaml:7: unknown key "always"`},
		{"id: shipit.promote", "extends: path.credential-read", `a.yaml:2: unknown key "extends"`},
		{"rules:", "routine:", `a.yaml:1: unknown key "routine"`},
		{"id: shipit.promote", "id: ship it", "a.yaml:2: a rule needs an id"},
		{"program: shipit", "program: shipit release", "a.yaml:3: \"shipit release\" is not a program's name"},
		{"program: shipit", "reason: none", "a.yaml:2: the rule has a command or flags, but no program"},
		{"--prod,", "prod,", `a.yaml:5: "prod" is not one flag`},
		{"release promote ", "release, promote ", "a.yaml:4: "},
		{"release promote ", `"release | promote" `, "a.yaml:4: "},
		{"title: Promotes a release", "title:", "a.yaml:8: expected text for title"},
		{"title: Promotes a release", `title: "a\e[2K"`, "a.yaml:8: the text for title holds a control"},
		{"title: Promotes a release", "verdict: ask", "a.yaml:8: "},
		{"    verdict", "\tverdict", "a.yaml:7: not valid YAML"},
		{"# in order", "#" + strings.Repeat("a", 1<<20), "a.yaml: it is larger than 1 MiB"},
	} {
		if _, err := Parse("a.yaml", []byte(strings.Replace(sample, tc[0], tc[1], 1)), User); err == nil || !strings.HasPrefix(err.Error(), tc[2]) {
			t.Errorf("%.40q: got %v, want %s", tc[1], err, tc[2])
		}
	}
}

// folder is a scratch folder of packs, with a cache.
type folder struct {
	*testing.T
	dir, cache string
}

func newFolder(t *testing.T) folder {
	f := folder{t, t.TempDir(), t.TempDir()}
	f.write(f.dir+"/a.yaml", sample)
	return f
}

func (f folder) write(path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		f.Fatal(err)
	}
}

// rulesFor returns the ids of a program's forms, or the error.
func (f folder) rulesFor(program string, origin Origin) (ids string) {
	library, err := Open(f.dir, origin, f.cache, func(id string) bool { return id == "taken" })
	if err != nil {
		return strings.ReplaceAll(err.Error(), f.dir+string(filepath.Separator), "")
	}
	for _, entry := range library.Forms(program) {
		id := entry.ID
		if r, err := library.Rule(id); r == nil || r.ID != id {
			f.Errorf("%s is %v, %v", id, r, err)
		}
		ids += id + " "
	}
	return strings.TrimSpace(ids)
}

func TestTheIndexFollowsThePacks(t *testing.T) {
	f := newFolder(t)
	want := func(program, ids string) {
		t.Helper()
		for range 2 { // as made, and as stored
			if got := f.rulesFor(program, User); got != ids {
				t.Errorf("%s: got %q, want %q", program, got, ids)
			}
		}
	}
	want("shipit", "shipit.promote")
	want("ship", "")

	f.write(f.dir+"/a.yaml", strings.Replace(sample, "program: shipit", "program: shipto", 1)) // the same size
	f.write(f.dir+"/B.YML", "rules: [{id: b, title: B, program: ship*}]")
	f.write(f.dir+"/.#a.yaml", "an editor's")
	f.write(f.dir+"/README.md", "no pack")
	want("shipit", "b")
	want("shipto", "shipit.promote b")

	stored, _ := filepath.Glob(f.cache + "/*")
	index, _ := os.ReadFile(stored[0])
	f.write(stored[0], strings.Replace(string(index), "shipto", "shipta", 1))
	want("shipto", "shipit.promote b")

	f.write(f.dir+"/c.yaml", "rules:\n  - {id: b, title: B, program: c}")
	want("shipto", "c.yaml:2: the id b is used already, at B.YML:1")
	f.write(f.dir+"/c.yaml", "rules:\n  - {id: taken, title: B, program: c}")
	want("shipto", "c.yaml:2: the id taken is that of a built-in rule")
	f.write(f.dir+"/c.yaml", strings.Repeat("#", 1<<20+1))
	want("shipto", "c.yaml: it is larger than 1 MiB")
}

func TestOnlyAProjectsPackMayNotBeALink(t *testing.T) {
	f := newFolder(t)
	f.write(f.dir+"/elsewhere", "rules: [{id: b, title: B, program: b}]")
	if err := os.Symlink("elsewhere", f.dir+"/b.yaml"); err != nil {
		t.Skip(err)
	}
	if user, project := f.rulesFor("b", User), f.rulesFor("b", Project); user != "b" || !strings.HasPrefix(project, "b.yaml: it is a link") {
		t.Errorf("got %q and %q", user, project)
	}
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	var schema jsonschema.Schema
	data, err := os.ReadFile("../../../docs/schema/pack.json")
	if err == nil {
		err = schema.UnmarshalJSON(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{sample, "rules: [{id: a, title: A, forms: [{program: [a, b], command: [c, d]}]}]", "rules: [{id: a, title: A}]", "rule: []"}
	for _, field := range []string{"reason: R", "safer: S", "reaches: machine", "reaches: far", "traits: []", "forms: [{command: a}]", "forms: [{program: a, title: T}]"} {
		texts = append(texts, sample+"    "+field)
	}
	for _, edit := range [][2]string{{"block", "allow"}, {"shipit.promote", "a b"}, {"--prod,", "prod,"}, {"title", "reason"}, {"program: shipit", "program: a b"}} {
		texts = append(texts, strings.Replace(sample, edit[0], edit[1], 1))
	}
	for _, text := range texts {
		var tree map[string]any
		if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
			t.Fatal(err)
		}
		if _, err := Parse("a.yaml", []byte(text), User); (err == nil) != (resolved.Validate(tree) == nil) {
			t.Errorf("%s\nthe reader says %v, and the schema %v", text, err, resolved.Validate(tree))
		}
	}
}

// FuzzParse holds that whatever is read goes through the index unchanged, and can be matched.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("rules: [&a {id: a, title: A, forms: [{program: [a*, b], command: [... x|y, -f=a*], unless: [--b, c]}]}, {<<: *a, id: b}]")
	f.Fuzz(func(t *testing.T, text string) {
		library := New(fstest.MapFS{"a.yaml": {Data: []byte(text)}}, "", User, "")
		index, err := library.Compile(func(string) bool { return false })
		if err != nil {
			if !strings.HasPrefix(err.Error(), "a.yaml") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		library.index = index
		for _, r := range library.parsed["a.yaml"].Rules {
			for _, form := range r.Forms {
				form.Fit([]word.Word{{Text: "-f"}, {Text: "x"}, {Text: word.Hole}, {Text: "-"}, {}})
				line := fmt.Sprintf("%s\t%s\t%s\t%s\n", form.Program, form.Says, form.Unless, r.ID)
				if strings.Count(line, "\t") != 3 || strings.Count(line, "\n") != 1 || !strings.Contains(index, line) || !library.Defines(r.ID) || r.Traits != 0 {
					t.Fatalf("%q is not in %q", line, index)
				}
			}
		}
	})
}
