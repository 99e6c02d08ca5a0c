package docs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var (
	goTestCommand = regexp.MustCompile(`go test [^#\n]*`)
	onePackage    = regexp.MustCompile(` (\./[\w/-]*\w)(?: |$)`)
	testSelector  = regexp.MustCompile(` -(?:run|bench|fuzz) (\w+)`)
)

// checkGoTest requires that the package and the tests which a command names
// exist. With a name that matches nothing, go test would pass without a word.
func checkGoTest(command string) error {
	dir := onePackage.FindStringSubmatch(command)
	if dir == nil {
		return nil
	}
	files, err := filepath.Glob(filepath.Join(harness.Root(), dir[1], "*_test.go"))
	if len(files) == 0 {
		return errors.Join(err, fmt.Errorf("%s has no tests", dir[1]))
	}
	var sources strings.Builder
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		sources.Write(source)
	}
	for _, name := range testSelector.FindAllStringSubmatch(command, -1) {
		if !regexp.MustCompile(`(?m)^func \w*` + name[1] + `\w*\(\w+ \*testing\.`).MatchString(sources.String()) {
			return fmt.Errorf("no test of %s matches %s", dir[1], name[1])
		}
	}
	return nil
}

func TestTheTestsThatPagesNameExist(t *testing.T) {
	for _, p := range allPages(t) {
		for _, b := range p.blocks() {
			for _, command := range goTestCommand.FindAllString(b.text, -1) {
				if err := checkGoTest(command); err != nil {
					t.Errorf("%s: %v", b.place, err)
				}
			}
		}
	}
	for command, want := range map[string]string{
		"go test ./tests/absent":           "has no tests",
		"go test ./tests/docs -run Absent": "matches Absent",
	} {
		expectComplaint(t, command, checkGoTest(command), want)
	}
}
