//go:build ci

package jq

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// lastDigits is how far two libraries of mathematical functions may be apart, and exact decimals from floats.
const lastDigits = 1e-13

// unusable are the functions that reach outside the record.
var unusable = []string{"get_jq_origin/0", "get_prog_origin/0", "get_search_list/0", "input/0", "input_filename/0", "input_line_number/0", "inputs/0", "modulemeta/0"}

// TestTheExamplesOfTheManual takes them from the manual that is installed with jq.
func TestTheExamplesOfTheManual(t *testing.T) {
	binary, err := exec.LookPath("jq")
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(filepath.Dir(binary), "../share/man/man1/jq.1"))
	if err != nil {
		t.Fatal(err)
	}
	text := strings.NewReplacer(`\e`, `\`, `\.`, ".", `\-`, "-", `\'`, "'").Replace(string(page))
	var trials []trial
	for _, example := range regexp.MustCompile(`(?m)^jq '(.*)'\n   (.*)\n=>`).FindAllStringSubmatch(text, -1) {
		// These two show that floats lose a small term, which decimals do not.
		if !strings.Contains(example[1], "4 + 1e-20") && !strings.Contains(example[1], "$big + 1") {
			trials = append(trials, trial{example[1], example[2]})
		}
	}
	if len(trials) < 240 {
		t.Fatalf("found only %d examples", len(trials))
	}
	compare(t, trials, lastDigits)
}

// TestEveryFunction calls each function that jq has, with values of every type.
func TestEveryFunction(t *testing.T) {
	functions, err := runJQ(t.Context(), "builtins | sort[]", "0")
	if err != nil || len(functions) < 200 {
		t.Fatalf("jq has %d functions: %v", len(functions), err)
	}
	inputs := []string{`null`, `true`, `false`, `0`, `-1`, `2`, `0.5`, `-2.5`, `1.50`, `86399`, `""`, `"a"`, `"12"`, `" Ab,aB "`, `"true"`, `"2024-02-29T12:00:01Z"`,
		`[]`, `[3,1,2,1]`, `["b",null,"a"]`, `[[1,2],[3]]`, `[2024,1,29,12,0,1,4,59]`, `[{"key":"a","value":1},{"a":2}]`, `{}`, `{"b":1,"a":[2,{"c":null}]}`}
	arguments := [][]string{
		1: {`null`, `false`, `0`, `1`, `-1`, `2.5`, `"a"`, `""`, `"csv"`, `"%F"`, `[]`, `[1]`, `["a",0]`, `[["a"],[0]]`, `{"a":[2]}`, `.`, `.a`, `.[]`, `.[0]`, `(2,"b")`, `empty`, `error("e")`},
		2: {`null`, `2`, `-0.5`, `"a"`, `"gi"`, `["a"]`, `.[]`, `(1,3)`, `empty`},
		3: {`0`, `3`, `"a"`, `"g"`, `(1,2)`},
		4: {`{"a":1}`, `"a"`, `.[]`},
	}
	for _, quoted := range functions {
		function := strings.Trim(quoted, `"`)
		t.Run(function, func(t *testing.T) {
			name, count, _ := strings.Cut(function, "/")
			arity, _ := strconv.Atoi(count)
			if slices.Contains(unusable, function) {
				if _, err := runModule(t.Context(), name); !errors.Is(err, errRefused) {
					t.Errorf("it is not refused: %v", err)
				}
				return
			}
			var trials []trial
			for _, call := range calls(name, arity, arguments[arity]) {
				for _, input := range inputs {
					trials = append(trials, trial{comparablePart(name, call), input})
				}
			}
			compare(t, trials, lastDigits)
		})
	}
}

// calls has each combination of arguments. They are not constant, or `check` would refuse the bad ones.
func calls(name string, arity int, arguments []string) []string {
	if arity == 0 {
		return []string{name}
	}
	starts := []string{name + "("}
	for _, end := range append(slices.Repeat([]string{"; "}, arity-1), ")") {
		var longer []string
		for _, start := range starts {
			for _, argument := range arguments {
				longer = append(longer, start+"(. | "+argument+")"+end)
			}
		}
		starts = longer
	}
	return starts
}

// comparablePart keeps a call from running for ever, and leaves out what is meant to differ.
func comparablePart(name, call string) string {
	switch name {
	case "builtins":
		return fmt.Sprintf(`builtins | map(select(test("^(tobytes/|(floor|ceil|trunc|round|rint)/1)") | not)) - ["%s"] | sort`, strings.Join(unusable, `","`))
	case "now", "env":
		return call + " | type"
	case "halt", "halt_error":
		// They would end the other trials too. The plugin's own tests run them.
		return "if . == 7 then " + call + " end"
	case "fromjson":
		return `try fromjson catch "bad"`
	case "until":
		return strings.Replace(strings.TrimSuffix(call, ")"), "(", `(. == "done" or `, 1) + ` | "done")`
	case "repeat":
		return "limit(5; " + strings.Replace(call, "(", "(0, ", 1) + ")"
	case "combinations":
		return "select([.[0]?] != [2024]) | limit(20; " + call + ")"
	case "range", "recurse", "while":
		return "limit(20; " + call + ")"
	}
	return call
}

// TestCorners runs the programs in testdata, which random ones would seldom hit on.
func TestCorners(t *testing.T) {
	text, err := os.ReadFile("testdata/corners.jq")
	if err != nil {
		t.Fatal(err)
	}
	var trials []trial
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			trials = append(trials, trial{"def t(f): [try f catch .]; " + line, `{"a":1,"b":[1.50,1E2,0.00001,1e-7,1e21,-0,12345678901234567890123],"a":2}`})
		}
	}
	compare(t, trials, 0)
}
