package script

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

// A module of format 1, as users keep it in their topics and files.
const format1 = "\x00asm\x01\x00\x00\x00\x00\x44\x12wasmstreams.script" +
	"\xa4\x66format\x01\x66engine\x67quickjs\x65roles\x81\x69processor\x64code\x42\x00\xff"

func TestFormat1(t *testing.T) {
	want := Bundle{Engine: "quickjs", Roles: []abi.Role{abi.RoleProcessor}, Code: []byte{0, 0xff}}
	if got, err := Read([]byte(format1)); err != nil || !reflect.DeepEqual(got, &want) {
		t.Errorf("read %v, with the error %v", got, err)
	}
	if got, err := want.Module(); err != nil || !bytes.Equal(got, []byte(format1)) {
		t.Errorf("wrote %q, with the error %v", got, err)
	}
}

func TestOtherModulesAreNoScripts(t *testing.T) {
	for _, module := range []string{"", "text", start[:8], start, start + "\x05\x04name"} {
		if got, err := Read([]byte(module)); got != nil || err != nil {
			t.Errorf("%q gave %v, and the error %v", module, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for module, want := range map[string]string{
		format1[:len(format1)-1]: "damaged",
		format1 + "\x00":         "damaged",
		strings.Replace(format1, "format\x01", "format\x02", 1): "upgrade wasmstreams",
	} {
		if _, err := Read([]byte(module)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", module, err, want)
		}
	}
}
