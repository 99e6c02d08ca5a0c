//go:build ci

package conformance

import "testing"

func init() {
	sdks = append(sdks,
		sdk{"rust", "index out of bounds"},
		sdk{"c", "assertion failed: record->key.len > 99 (./guest.c:"},
		sdk{"cpp", "assertion failed: record->key.len > 99 (./plugin.cpp:"},
		sdk{"zig", "index out of bounds"},
		sdk{"assemblyscript", "Index out of range"},
	)
}

// The op "fail" reads its message with text().
func TestAssemblyScriptRefusesTextThatIsNotUTF8(t *testing.T) {
	n := guest{T: t, version: load(t, "assemblyscript", "testdata/assemblyscript")}.processor("")
	n.expect(n.sendToFail(raw("INFO café").key("k").op("fail")), failure("INFO café"))
	n.expect(n.sendToFail(raw("INFO caf\xe9").key("k").op("fail")), failure("text is not valid UTF-8"))
}
