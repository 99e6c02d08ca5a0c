package jq

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// These programs would pass the default time limit by far if each step copied or searched all that came before.
func TestLargeValues(t *testing.T) {
	input := `{"items":[` + strings.Repeat(`{"n":1},`, 49_999) + `{"n":1}]}`
	for _, program := range []string{
		`[range(.items | length) as $i | .items[$i].n] | add`,
		`reduce range(50000) as $i ({}; .["k\($i)"] += 1) | length`,
		`reduce .items[] as $item ({all: []}; .all += [$item]) | .all | length`,
		`.items[].n |= . * 1 | del(.items[] | select(.n > 1)) | .items | length`,
		`.items | map("é") | join(",") | gsub(","; "") | length`,
	} {
		outputs, err := runModule(t.Context(), program, input)
		if err != nil || !slices.Equal(outputs, []string{"50000"}) {
			t.Errorf("%s gave %.100q, %v", program, outputs, err)
		}
	}
}

func TestEndlessRecursionFailsTheRecord(t *testing.T) {
	for _, program := range []string{`def f: 1 + f; f`, `def f(g): g + f(g + 1); f(1)`, `def f: (1, 2) | f; try f catch 0`} {
		_, err := runModule(t.Context(), program, "1")
		if err == nil || !strings.Contains(err.Error(), "too deep") && !strings.Contains(err.Error(), "nest deeper") {
			t.Errorf("%s: %v", program, err)
		}
	}
}

func TestNesting(t *testing.T) {
	for _, around := range [][2]string{{"(", ")"}, {"[", "][0]"}, {"", " + 0"}, {"", " | ."}, {"if . then ", " end"}, {"- -", ""}, {"{a: ", "}.a"}} {
		nested := func(depth int) string {
			return strings.Repeat(around[0], depth) + "." + strings.Repeat(around[1], depth)
		}
		if outputs, err := runModule(t.Context(), nested(300), "1"); err != nil || !slices.Equal(outputs, []string{"1"}) {
			t.Errorf("%q: %v, %v", around, outputs, err)
		}
		if _, err := runModule(t.Context(), nested(5000)); !errors.Is(err, errRefused) || !strings.Contains(err.Error(), "nests more than 1000 deep") {
			t.Errorf("%q: %.300v", around, err)
		}
	}
}
