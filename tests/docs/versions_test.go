package docs

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var versionRow = regexp.MustCompile("\\| (\\d+) \\| `(\\w+)` in \\[[^]]+\\]\\(([^)]+)\\)")

// checkVersions holds each row of the table of formats against the constant that it names.
func checkVersions(manual string) (faults error) {
	_, table, _ := strings.Cut(manual, "| What | Version |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := versionRow.FindAllStringSubmatch(table, -1)
	if len(rows) == 0 || len(rows) != strings.Count(table, "\n")-1 {
		return errors.New("each row must have a version and a constant")
	}
	for _, row := range rows {
		version, constant, file := row[1], row[2], path.Join("docs", row[3])
		source, err := os.ReadFile(filepath.Join(harness.Root(), file))
		if err == nil && !regexp.MustCompile(`\b`+constant+` += `+version+`\b`).Match(source) {
			err = fmt.Errorf("%s does not have %s = %s", file, constant, version)
		}
		faults = errors.Join(faults, err)
	}
	return faults
}

func TestFormatVersionsAreThoseOfTheCode(t *testing.T) {
	stability, err := readPage("docs/stability.md")
	harness.Check(t, err)
	manual := string(stability.source)
	harness.Check(t, checkVersions(manual))
	expectComplaint(t, "another version", checkVersions(strings.Replace(manual, "| 1 |", "| 99 |", 1)), "= 99")
	expectComplaint(t, "no version", checkVersions(strings.Replace(manual, "| 1 |", "| |", 1)), "each row")
}
