//go:build ci

package jq

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// trial is a program and the JSON of an input.
type trial struct{ program, input string }

// answer is the JSON of all results, with an error last as ["error", VALUE]. Err is a failure that no program can catch.
type answer struct {
	results string
	err     error
}

// engine runs a program on some inputs, and returns a line for each result.
type engine func(ctx context.Context, program string, inputs ...string) ([]string, error)

func runJQ(ctx context.Context, program string, inputs ...string) ([]string, error) {
	dir, err := os.MkdirTemp("", "jq")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "program.jq")
	if err := os.WriteFile(file, []byte(program), 0o600); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var log strings.Builder
	cmd := exec.CommandContext(ctx, "jq", "--compact-output", "--from-file", file)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"TZ=UTC"}, strings.NewReader(strings.Join(inputs, "\n")), &log
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %.300s", err, &log)
	}
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n"), nil
}

// answers runs many trials as one program. If that fails as a whole, it tries each half.
func answers(ctx context.Context, run engine, trials []trial) []answer {
	var programs, inputs []string
	for _, trial := range trials {
		if len(programs) == 0 || programs[len(programs)-1] != trial.program {
			programs = append(programs, trial.program)
		}
		inputs = append(inputs, fmt.Sprintf("[%d,%s]", len(programs)-1, trial.input))
	}
	lines, err := run(ctx, dispatch(programs, 0), inputs...)
	if err == nil && len(lines) != len(trials) {
		err = fmt.Errorf("%d lines for %d inputs", len(lines), len(trials))
	}
	switch half := len(trials) / 2; {
	case err == nil:
		all := make([]answer, len(lines))
		for i, line := range lines {
			all[i].results = line
		}
		return all
	case half == 0:
		return []answer{{err: err}}
	default:
		return slices.Concat(answers(ctx, run, trials[:half]), answers(ctx, run, trials[half:]))
	}
}

// dispatch is a program that takes [N, INPUT], and runs the Nth of programs on INPUT.
func dispatch(programs []string, first int) string {
	if len(programs) == 1 {
		return fmt.Sprintf(".[1] | [try (%s\n) catch [\"error\", .]]", programs[0])
	}
	half := len(programs) / 2
	return fmt.Sprintf("if .[0] < %d then %s else %s end", first+half, dispatch(programs[:half], first), dispatch(programs[half:], first+half))
}

// same compares two JSON texts, with the order of their fields. Numbers may be spelled in another
// way, and be off by a share of tolerance.
func same(a, b string, tolerance float64) bool {
	left, right := json.NewDecoder(strings.NewReader(a)), json.NewDecoder(strings.NewReader(b))
	left.UseNumber()
	right.UseNumber()
	for a != b {
		x, leftErr := left.Token()
		y, rightErr := right.Token()
		if leftErr != nil || rightErr != nil {
			return leftErr != nil && rightErr != nil
		}
		m, isNumber := x.(json.Number)
		n, isOtherNumber := y.(json.Number)
		if x != y && (!isNumber || !isOtherNumber || !isNear(m, n, tolerance)) {
			return false
		}
	}
	return true
}

func isNear(a, b json.Number, tolerance float64) bool {
	x, _ := new(big.Rat).SetString(a.String())
	y, _ := new(big.Rat).SetString(b.String())
	if x.Cmp(y) == 0 {
		return true
	}
	m, _ := x.Float64()
	n, _ := y.Float64()
	return math.Abs(m-n) < tolerance*math.Abs(n)
}

// compare reports each trial whose answers differ, and returns the module's.
func compare(t *testing.T, trials []trial, tolerance float64) []answer {
	t.Helper()
	theirs, ours := answers(t.Context(), runJQ, trials), answers(t.Context(), runModule, trials)
	for i, trial := range trials {
		if theirs[i].err != nil || ours[i].err != nil || !same(ours[i].results, theirs[i].results, tolerance) {
			t.Errorf("%s\n  on %s\n  jq %s\nours %s", trial.program, trial.input, theirs[i], ours[i])
		}
	}
	return ours
}

func (a answer) String() string {
	if a.err != nil {
		return fmt.Sprintf("failed: %.500s", a.err)
	}
	return fmt.Sprintf("%.2000s", a.results)
}
