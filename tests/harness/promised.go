package harness

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// ExpectPromised holds got against the lines of a file, which lists what is
// promised for good. With update, it first adds those that are new. It never
// takes one away.
func ExpectPromised(t testing.TB, file string, got []string, update bool) {
	t.Helper()
	text, err := os.ReadFile(file)
	Check(t, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	gone := without(promised, got)
	for _, line := range gone {
		t.Errorf("gone or changed, though %s promises it:\n%s", file, line)
	}
	if update {
		WriteFile(t, file, strings.Join(slices.Concat(got, gone), "\n")+"\n")
		return
	}
	for _, line := range without(got, promised) {
		t.Errorf("new; keep it private, or promise it for good with -update:\n%s", line)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
