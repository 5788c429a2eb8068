package wire

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/herma-guard/herma/internal/approval"
)

func TestABatchArrivesByteForByte(t *testing.T) {
	sent := NewBatch(Head{Seq: 7, Hash: Link(nil, []byte("x"))}, [][]byte{[]byte(`{"a": "<b>"}`), {}, []byte("torn \xff\x00\r")}, "there")
	got, err := DecodeBatch(sent.Encode())
	if err != nil || !reflect.DeepEqual(got, sent) || got.Next.Seq != 10 {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range [][]byte{nil, []byte("{}\ncut"), []byte("[]\n"), append([]byte("{}\n"), bytes.Repeat([]byte("x\n"), MaxBatchLines+1)...)} {
		if _, err := DecodeBatch(bad); err == nil {
			t.Errorf("%.20q was taken", bad)
		}
	}
}

func TestAnUnknownChoiceDenies(t *testing.T) {
	for name, want := range map[string]approval.Choice{"once": approval.Once, "always": approval.Always, "allow": approval.Deny, "": approval.Deny} {
		if got := (&Answer{Choice: name, By: "ada"}).Approval(); got.Choice != want || got.Person("bob") != "team:ada" {
			t.Errorf("%q: %+v", name, got)
		}
	}
}
