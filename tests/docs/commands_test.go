package docs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// commands is what harness.Commands returns.
type commands map[string][]string

var flagPattern = regexp.MustCompile(`--[a-z][a-z0-9-]*`)

// checkReference requires for each command a section whose heading has its
// words, and each flag there or in the page's introduction.
func (c commands) checkReference(reference page) (faults error) {
	sections := strings.Split(string(reference.source), "\n## ")
	for command, flags := range c {
		if command == "" || command == "help" {
			continue
		}
		documented, found := flagPattern.FindAllString(sections[0], -1), false
		for _, section := range sections[1:] {
			heading, _, _ := strings.Cut(section, "\n")
			words := regexp.MustCompile(`[\w-]+`).FindAllString(heading, -1)
			if !slices.ContainsFunc(strings.Fields(command), func(word string) bool { return !slices.Contains(words, word) }) {
				documented, found = append(documented, flagPattern.FindAllString(section, -1)...), true
			}
		}
		if !found {
			faults = errors.Join(faults, fmt.Errorf("%s has no heading for %s", reference.path, command))
			continue
		}
		for _, flag := range flags {
			if !slices.Contains(documented, flag) {
				faults = errors.Join(faults, fmt.Errorf("%s does not give %s under %s", reference.path, flag, command))
			}
		}
	}
	return faults
}

// invocation ends where the shell would end the command.
var invocation = regexp.MustCompile(`(?m)(?:^|[\s(/])wasmstreams +([a-z-][^|&;#)>\n]*)`)

// checkInvocations requires that each use of the program names a command and flags that it has.
func (c commands) checkInvocations(p page) (faults error) {
	var scripts []string
	for _, b := range p.blocks() {
		if b.language == "sh" {
			scripts = append(scripts, strings.ReplaceAll(b.text, "\\\n", " "))
		}
	}
	for _, span := range nodesOf[*ast.CodeSpan](p.root) {
		if text := p.textOf(span); strings.HasPrefix(text, "wasmstreams ") {
			scripts = append(scripts, text)
		}
	}
	for _, match := range invocation.FindAllStringSubmatch(strings.Join(scripts, "\n"), -1) {
		if err := c.accept(strings.Fields(match[1])); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: wasmstreams %s: %w", p.path, match[1], err))
		}
	}
	return faults
}

func (c commands) accept(args []string) error {
	command := ""
	for _, arg := range args {
		longer := strings.TrimSpace(command + " " + arg)
		if _, exists := c[longer]; exists {
			command = longer
		} else if flag := flagPattern.FindString(arg); flag != "" && strings.HasPrefix(arg, flag) {
			if !slices.Contains(c[command], flag) {
				return fmt.Errorf("there is no flag %s", flag)
			}
		} else if c.isGroup(command) && !strings.HasPrefix(arg, "-") {
			return fmt.Errorf("there is no command %s", longer)
		}
	}
	return nil
}

func (c commands) isGroup(command string) bool {
	for other := range c {
		if command == "" || strings.HasPrefix(other, command+" ") {
			return true
		}
	}
	return false
}

func TestCommandsAndFlagsAgreeWithTheManual(t *testing.T) {
	t.Parallel()
	all := commands(harness.Commands(t))
	reference, err := readPage("docs/commands.md")
	harness.Check(t, err)
	if err := all.checkReference(reference); err != nil {
		t.Error(err)
	}
	for _, p := range allPages(t) {
		if err := all.checkInvocations(p); err != nil {
			t.Error(err)
		}
	}
}

func TestUndocumentedAndInventedCommandsAreFound(t *testing.T) {
	all := commands{"": nil, "plugin": nil, "plugin swap": {"--rebuild"}}
	for source, want := range map[string]string{
		"\n## plugin build\n--rebuild":              "no heading for plugin swap",
		"\n## plugin swap\n--rebuild-all":           "does not give --rebuild",
		"\n## plugin swap\n\n## run\nHas --rebuild": "does not give --rebuild",
	} {
		expectComplaint(t, source, all.checkReference(parsePage("page.md", source)), want)
	}
	for source, want := range map[string]string{
		"`wasmstreams walk`":                                           "no command walk",
		"```sh\ncat x | wasmstreams plugin swop x\n```":                "no command plugin swop",
		"```sh\ngo run ./cmd/wasmstreams plugin swap x \\\n--all\n```": "no flag --all",
	} {
		expectComplaint(t, source, all.checkInvocations(parsePage("page.md", source)), want)
	}
}
