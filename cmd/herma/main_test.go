package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestModalsSDKIsLeftToItsOwnProgram(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for _, slow := range []string{"github.com/modal-labs/", "google.golang.org/grpc"} {
		if strings.Contains(string(out), slow) {
			t.Errorf("herma links %s, which slows every start", slow)
		}
	}
}
