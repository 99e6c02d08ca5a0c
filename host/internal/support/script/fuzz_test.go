package script

import (
	"bytes"
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

// A module is no script, or is refused, or else is written and read back unchanged.
func FuzzRead(f *testing.F) {
	module, err := Bundle{Engine: "quickjs", Roles: []abi.Role{abi.RoleProcessor}, Code: []byte{1}, File: "main.js", Text: []byte("text")}.Module()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(module)
	f.Fuzz(func(t *testing.T, module []byte) {
		b, err := Read(module)
		if b == nil || err != nil {
			return
		}
		if module, err = b.Module(); err != nil {
			t.Fatal(err)
		}
		again, err := Read(module)
		if err != nil || again.Engine != b.Engine || !slices.Equal(again.Roles, b.Roles) || !bytes.Equal(again.Code, b.Code) || !bytes.Equal(again.Text, b.Text) {
			t.Errorf("%+v came back as %+v, %v", b, again, err)
		}
	})
}
