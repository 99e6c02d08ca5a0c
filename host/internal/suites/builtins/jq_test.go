package builtins

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
)

func quote(text string) string { return string(must(json.Marshal(text))) }

// Any text is refused as a program, or else runs without crashing.
func FuzzJQProgram(f *testing.F) {
	jq := load("jq", 100*time.Millisecond)
	jq.mayNotEnd = true
	for _, program := range []string{
		`.a.b[1:] | map(select(. > 1.50e0) * 2) | {n: length, "k\(.[0]?)": @base64 "x\(.)"}`,
		`def f($x; g): if $x < 1 then g elif $x then f($x - 1; g) else empty end; f(3; .s) # comment`,
		`reduce (.a.b[] as [$x] ?// $x | $x) as $n (0; . + $n) | try error({a: .}) catch .a // "\u00e9\ud83d\ude00"`,
		`label $out | foreach .a.b[] as $n ({}; .n += $n; if .n > 2 then ., break $out else . end)`,
		`. as {a: {$b}, "s": $s} | .a.b[0] |= -. | del(.s) | .c = (.d // 10 % 3 / 7) | [paths, $__loc__, ..]`,
		`.s | sub("(?<x>[a-c]+)"; "\(.x)!"; "gi") | ltrimstr("a") | explode | implode | @uri`,
	} {
		f.Add(program, `{"a":{"b":[1,2.5,3]},"s":"abc"}`)
	}
	f.Fuzz(func(t *testing.T, program, input string) {
		if n := jq.start(t, abi.RoleProcessor, "program: "+quote(program)); n != nil {
			n.sendJSON(0, 1, input)
		}
	})
}

// These functions parse text that a record brings. The second text is a pattern for those that take one.
func FuzzJQTextFunctions(f *testing.F) {
	jq := load("jq", 100*time.Millisecond)
	jq.mayNotEnd = true
	const program = `. as [$text, $pattern] | $text | [
		fromjson?, tonumber?, (@base64d)?, (@urid)?, fromdate?, (strptime($pattern) | mktime, strftime($pattern))?,
		(1e9 | strftime($pattern))?, [match($pattern; "g")]?, test($pattern; $text)?, [splits($pattern)]?
	] | length`
	for _, seed := range [][2]string{
		{`{"a":[1e400,-0.50,"\ud83d\u00e9",nan]}`, `(?<n>\d+?)|[^[:alpha:]\w]{2,}\b(?i:x)$`},
		{"2024-02-29T23:59:59Z", "%Y-%m-%dT%H:%M:%SZ"},
		{"Thu, 29 Feb 24 11:59 PM +0530 060 1709251199", "%a, %e %b %y %I:%M %p %z %j %s"},
		{"-12345678901234567890.5e-7", `\p{L}*\x{e9}`},
		{"w6k=", "%%%U%V%G%c"},
		{"gx", "%C3%A9 # \\h"},
	} {
		f.Add(seed[0], seed[1])
	}
	n := jq.start(f, abi.RoleProcessor, "program: "+quote(program))
	if n == nil {
		f.Fatal("the program is refused")
	}
	f.Fuzz(func(t *testing.T, text, pattern string) {
		n.t = t
		n.sendJSON(0, 1, "["+quote(text)+","+quote(pattern)+"]")
	})
}
