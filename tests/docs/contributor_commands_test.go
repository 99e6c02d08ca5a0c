package docs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// A test must not start tests, benchmarks or a release. So such commands are not run, and all that they name must exist.

var (
	contributorCommand = regexp.MustCompile(`(?m)^(?:\w+=\S+ )?((?:go test|go run \./tests/|git tag|\.ci/|\./release\.sh|tests/[\w/]+\.sh)[^#\n]*)`)
	onePackage         = regexp.MustCompile(`^\./[\w/-]*\w$`)
	testSelector       = regexp.MustCompile(` -(?:run|bench|fuzz) (\w+)`)
	flagsOfGo          = []string{"-bench", "-benchtime", "-count", "-fuzz", "-fuzztime", "-help", "-race", "-run", "-tags", "-timeout", "-v"}
)

func isForContributors(b block) bool {
	return b.language == "sh" && len(contributorCommand.FindAllString(b.text, -1)) == strings.Count(b.text, "\n")
}

// sourceOf joins the files that match pattern in a folder of the repository.
func sourceOf(dir, pattern string) (string, error) {
	files, err := filepath.Glob(filepath.Join(harness.Root(), dir, pattern))
	if len(files) == 0 {
		return "", errors.Join(err, fmt.Errorf("%s has no %s", dir, pattern))
	}
	var joined strings.Builder
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		joined.Write(source)
	}
	return joined.String(), nil
}

func checkContributorCommand(command string) error {
	switch words := strings.Fields(command); words[0] {
	case "git":
		return nil
	case "go":
		return checkGoCommand(command)
	default:
		return checkScript(words[0], words[1:])
	}
}

// checkGoCommand looks for the packages, tests and flags. With a name that
// matches nothing, go test would pass without a word.
func checkGoCommand(command string) error {
	words, files := strings.Fields(command), "*_test.go"
	if words[1] == "run" {
		files = "*.go"
	}
	var sources string
	for _, word := range words {
		if onePackage.MatchString(word) {
			source, err := sourceOf(word, files)
			if err != nil {
				return err
			}
			sources += source
		}
	}
	for _, name := range testSelector.FindAllStringSubmatch(command, -1) {
		if !regexp.MustCompile(`(?m)^func \w*` + name[1] + `\w*\(\w+ \*testing\.`).MatchString(sources) {
			return fmt.Errorf("no test matches %s", name[1])
		}
	}
	for _, word := range words {
		word, _, _ = strings.Cut(word, "=")
		name, isFlag := strings.CutPrefix(word, "-")
		if isFlag && !slices.Contains(flagsOfGo, word) &&
			!regexp.MustCompile(`flag\.\w+\((?:&[\w.]+, )?"`+regexp.QuoteMeta(name)+`"`).MatchString(sources) {
			return fmt.Errorf("there is no flag %s", word)
		}
	}
	return nil
}

// checkScript looks for the script and, for .ci/run, for the steps.
func checkScript(script string, args []string) (faults error) {
	programs := []string{script}
	for _, step := range args {
		if script == ".ci/run" && step != "STEP..." {
			programs = append(programs, ".ci/steps/"+step)
		}
	}
	for _, program := range programs {
		_, err := exec.LookPath(filepath.Join(harness.Root(), program))
		faults = errors.Join(faults, err)
	}
	return faults
}

func TestWhatCommandsForContributorsNameExists(t *testing.T) {
	for _, p := range allPages(t) {
		var texts []string
		for _, b := range p.blocks() {
			texts = append(texts, b.text)
		}
		for _, span := range nodesOf[*ast.CodeSpan](p.root) {
			texts = append(texts, p.textOf(span))
		}
		for _, match := range contributorCommand.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
			if err := checkContributorCommand(match[1]); err != nil {
				t.Errorf("%s: %s: %v", p.path, match[1], err)
			}
		}
	}
	for command, want := range map[string]string{
		"go test ./tests/docs ./tests/absent": "has no *_test.go",
		"go test ./tests/docs -run Absent":    "matches Absent",
		"go test ./tests/safety -kils 2":      "no flag -kils",
		"go run ./tests/bench -absent":        "no flag -absent",
		"tests/kafka/absent.sh start":         "absent.sh",
		".ci/run lint absent":                 "steps/absent",
	} {
		expectComplaint(t, command, checkContributorCommand(command), want)
	}
}
