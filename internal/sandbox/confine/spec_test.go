package confine

import (
	"reflect"
	"testing"
)

func TestSpecArrivesWholeOrNotAtAll(t *testing.T) {
	spec := &Spec{
		UserMap: "7 7 1", GroupMap: "8 8 1",
		Rules: []Rule{{"/", ReadOnly, "", "", ""}, {"/a b\n\xff", Hidden, "/c", "d", "/l"}}, Label: "-e", Listen: []Address{{0, 80}}, Init: true, Pins: []string{"/p"},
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
