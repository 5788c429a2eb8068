package confine

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSpecArrivesWholeOrNotAtAll(t *testing.T) {
	spec := &Spec{
		UserMap: "7 7 1", GroupMap: "8 8 1", Skeleton: "/s", Unmirrored: []Rule{{Path: "/u"}},
		Rules: []Rule{{Path: "/"}, {"/a b\n\xff", Hidden, "/c", "d", "/l", true}}, Label: "-e", Listen: []Address{{0, 80}}, Init: true, Pins: []string{"/p"},
		Handled: Write, Scoped: AbstractSockets, Grants: []Grant{{"/tmp", Write}}, NoNesting: true,
		Dir: "/d", Program: "/bin/bash", Args: []string{"bash", ""}, Env: []string{"A=1"},
	}
	text := spec.Encode()
	if got, err := Decode(text); err != nil || !reflect.DeepEqual(got, spec) {
		t.Errorf("got %+v, %v", got, err)
	}
	for n := range len(text) {
		if _, err := Decode(text[:n]); err == nil {
			t.Errorf("the first %d bytes passed for the whole", n)
		}
	}
}

// The second stage runs before this package is initialised, and before any import that package early does not wait for.
func TestNothingNeedsInitialising(t *testing.T) {
	known := strings.Fields("errors io math os os/signal runtime slices strconv strings syscall time unsafe golang.org/x/sys/unix")
	names, _ := filepath.Glob("*.go")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			if imported := strings.Trim(spec.Path.Value, `"`); !slices.Contains(known, imported) && !strings.HasSuffix(imported, "/early") {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.VAR {
				t.Errorf("%s has a variable", name)
			}
		}
	}
}
