package herma_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestAPIOnlyGrows holds the package to testdata/api.txt. A line there is never changed or removed.
func TestAPIOnlyGrows(t *testing.T) {
	promised, err := os.ReadFile(filepath.Join(source, "testdata", "api.txt"))
	if err != nil {
		t.Fatal(err)
	}
	have, want := exportedAPI(t), strings.Split(strings.TrimSpace(string(promised)), "\n")
	for _, line := range want {
		if !slices.Contains(have, line) {
			t.Errorf("this breaks programs that use: %s", line)
		}
	}
	for _, line := range have {
		if !slices.Contains(want, line) {
			t.Errorf("add to testdata/api.txt: %s", line)
		}
	}
}

func exportedAPI(t *testing.T) []string {
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(goTool(t, "list", "-export", "-f", "{{.Export}}", path)))
	}).Import("github.com/herma-guard/herma")
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	local := types.RelativeTo(pkg)
	for _, name := range pkg.Scope().Names() {
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			lines = append(lines, types.ObjectString(object, local)+" = "+object.Val().String())
		case *types.TypeName:
			lines = append(lines, describeType(object, local)...)
		default:
			if object.Exported() {
				lines = append(lines, types.ObjectString(object, local))
			}
		}
	}
	return lines
}

func describeType(name *types.TypeName, local types.Qualifier) []string {
	var lines []string
	if fields, ok := name.Type().Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, name.Name()+" "+types.ObjectString(field, local))
			}
		}
	} else {
		lines = append(lines, types.ObjectString(name, local))
	}
	for method := range types.NewMethodSet(types.NewPointer(name.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, types.ObjectString(method.Obj(), local))
		}
	}
	return lines
}
