package jq

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// overAllItems are programs that count the items of a long list. Each would take time in the square of
// that, if its steps copied or searched all that came before.
var overAllItems = map[string]string{
	"index":  `[range(.items | length) as $i | .items[$i].n] | add`,
	"insert": `reduce range(.items | length) as $i ({}; .["k\($i)"] += 1) | length`,
	"append": `reduce .items[] as $item ({all: []}; .all += [$item]) | .all | length`,
	"update": `.items[].n |= . * 1 | del(.items[] | select(.n > 1)) | .items | length`,
	"slice":  `.items | [range(length) as $i | .[$i:$i + 2]] | length`,
	"gsub":   `.items | map("é") | join(",") | gsub(","; "") | length`,
}

// countItems runs one of those on some records, and returns how long that took.
func countItems(t testing.TB, program string, records, items int) time.Duration {
	t.Helper()
	input, started := `{"items":[`+strings.Repeat(`{"n":1},`, items-1)+`{"n":1}]}`, time.Now()
	outputs, err := runModule(t.Context(), program, slices.Repeat([]string{input}, records)...)
	if err != nil || !slices.Equal(outputs, slices.Repeat([]string{strconv.Itoa(items)}, records)) {
		t.Errorf("%s gave %.100q, %v", program, outputs, err)
	}
	return time.Since(started)
}

func TestLargeValues(t *testing.T) {
	for _, program := range overAllItems {
		countItems(t, program, 2, 5000)
	}
}

// BenchmarkLargeValues reports what an item of a long list costs, to one of a short list.
func BenchmarkLargeValues(b *testing.B) {
	for name, program := range overAllItems {
		b.Run(name, func(b *testing.B) {
			var long, short time.Duration
			for b.Loop() {
				long, short = long+countItems(b, program, 5, 50_000), short+countItems(b, program, 500, 500)
			}
			b.ReportMetric(float64(long)/float64(short), "long/short")
		})
	}
}

func TestAWideObject(t *testing.T) {
	var fields []string
	for n := range 5000 {
		fields = append(fields, fmt.Sprintf(`"k%d":%d`, n%4000, n))
	}
	outputs, err := runModule(t.Context(), `[.k0, .k999, .k3999, .k4000, ([.[keys[]]] | add)]`, "{"+strings.Join(fields, ",")+"}")
	if err != nil || !slices.Equal(outputs, []string{"[4000,4999,3999,null,11998000]"}) {
		t.Error(outputs, err)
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
