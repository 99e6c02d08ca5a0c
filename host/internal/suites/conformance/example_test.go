package conformance

import (
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

const exampleModule = "../../../../abi/example.wasm"

func TestTheSpecificationsExample(t *testing.T) {
	version, err := compile("example", must(os.ReadFile(exampleModule)))
	if err != nil {
		t.Fatal(err)
	}
	g := guest{T: t, version: version}
	n := g.start(g.setup(abi.RoleProcessor, ""))

	a, empty := raw("v").key("a"), raw("v").key("")
	n.expect(n.send(a, empty, a.header("h", nil).at(7), record{Event: abi.EventTimer}, record{}.key("a"), a, raw("v")),
		doc("1").key("a"), doc("1").key("").from(1), doc("2").key("a").header("h", nil).at(7).from(2),
		record{}.key("a").from(4), doc("1").key("a").from(5), failure("a key is required").from(6))

	// The smallest records leave the reply the least room, and the count carries twice.
	const many = 70_000
	var want []record
	for i := range many {
		want = append(want, doc(strconv.Itoa(i+2)).key("").from(i))
	}
	n.expect(n.send(slices.Repeat([]record{raw("").key("")}, many)...), want...)
}
