//go:build ci

package conformance

import (
	"fmt"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

func example(t *testing.T, name string) guest {
	return guest{T: t, version: load(t, name, "../../../../plugins/examples/"+name)}
}

func TestTheAccessLogExample(t *testing.T) {
	n := example(t, "access-log").format(abi.RoleDeserializer, "value")
	const line = `192.0.2.7 - deploy [29/Feb/2024:23:30:00 -0130] "GET /a?b=1?c HTTP/1.1" 200 5000000000 "-" "say \"hi\" ` + "\xff\""
	n.expect(valueOf(n.send(raw(line), raw(`2001:db8::1 - - [01/Jan/1970:00:00:01 +0000] "-" 408 -`))),
		doc(`{"client":"192.0.2.7","user":"deploy","time":1709254800000,"method":"GET","path":"/a","query":"b=1?c","protocol":"HTTP/1.1",
			"status":200,"bytes":5000000000,"referrer":null,"agent":"say \\\"hi\\\" \ufffd"}`),
		doc(`{"client":"2001:db8::1","user":null,"time":1000,"method":null,"path":null,"query":null,"protocol":null,
			"status":408,"bytes":0,"referrer":null,"agent":null}`).from(1))

	for request, parts := range map[string]string{
		"GET /a b HTTP/1.1":     `"path":"/a b","query":null,"protocol":"HTTP/1.1"`,
		"GET /a?b c d HTTP/1.1": `"path":"/a","query":"b c d","protocol":"HTTP/1.1"`,
		"GET /index.html":       `"path":"/index.html","query":null,"protocol":null`,
	} {
		n.expect(valueOf(n.send(raw(`a - night shift [01/Jan/1970:00:00:01 +0000] "`+request+`" 200 1`))),
			doc(`{"client":"a","user":"night shift","time":1000,"method":"GET",`+parts+`,"status":200,"bytes":1,"referrer":null,"agent":null}`))
	}

	for bad, message := range map[string]string{
		``: "expected a client",
		`a - - [31/Apr/2024:00:00:00 +0000] "-" 200 1`:                    "expected a time",
		`a - - [01/Foo/2024:00:00:00 +0000] "-" 200 1`:                    "expected a time",
		`a - - [01/Apr/2024:00:00:00 +0000] "GET \`:                       "expected a quoted request",
		`a - - [01/Apr/2024:00:00:00 +0000] "-" 2000 1`:                   "expected a status at byte 39",
		`a - - [01/Apr/2024:00:00:00 +0000] "-" 200 99999999999999999999`: "expected a size",
		`a - - [01/Apr/2024:00:00:00 +0000] "-" 200 1 "-" "cut`:           "expected a quoted user agent",
		`a - - [01/Apr/2024:00:00:00 +0000] "-" 200 1 "http://cut`:        "expected a quoted referrer",
	} {
		n.expect(n.send(raw(bad)), failure(message))
	}
}

func TestTheThresholdExample(t *testing.T) {
	g := example(t, "threshold")
	n := g.processor("{field: celsius, raise: 90, clear: 80}")
	reading := func(celsius any, at int64) record { return doc(fmt.Sprintf(`{"celsius":%v}`, celsius)).key("a").at(at) }
	change := func(output, json string, at int64) record {
		r := doc(json).key("a").at(at)
		r.Output = []byte(output)
		return r
	}
	n.expect(n.send(reading(85, 1)), reading(85, 1))
	n.expect(n.send(reading(90, 2)), reading(90, 2), change("raised", `{"since":2,"peak":90}`, 2))
	n.expect(n.send(reading(85, 3), reading(94.5, 4)), reading(85, 3), reading(94.5, 4).from(1))
	n.expect(n.send(reading(`"off"`, 5)), failure("celsius: expected a number, found text"))
	n.expect(n.send(reading(80, 6)), reading(80, 6), change("cleared", `{"since":2,"peak":94.5,"until":6}`, 6))

	if got := g.refusal(g.setup(abi.RoleProcessor, "field: celsius\nraise: 1\nclear: 2")); got.Pos.Line != 3 {
		t.Errorf("got %v, want line 3", got)
	}
}
