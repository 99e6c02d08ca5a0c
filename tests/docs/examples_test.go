package docs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

type object = map[string]any

// section returns a map within a map, and adds it if need be. What is no map
// stays in the example, for the loader to refuse.
func section(parent object, name string) object {
	if parent[name] == nil {
		parent[name] = object{}
	}
	if child, ok := parent[name].(object); ok {
		return child
	}
	return object{}
}

func fillIn(target object, name string, value any) {
	if target[name] == nil {
		target[name] = value
	}
}

// complete makes a pipeline of a fragment, which is some sections or the
// fields of one processor. It adds what the fragment lacks, and changes nothing.
func complete(fragment object) object {
	if fragment["plugin"] != nil || fragment["config"] != nil {
		fillIn(fragment, "plugin", "jq")
		fillIn(fragment, "from", "input")
		fragment = object{"processors": object{"example": fragment}}
	}
	fillIn(section(fragment, "settings"), "application.id", "example")
	fillIn(section(fragment, "settings"), "bootstrap.servers", "embedded")

	sources, processors := section(fragment, "sources"), section(fragment, "processors")
	addSource := func(name string) { fillIn(sources, name, object{"topic": name + "-topic", "value": "json"}) }
	addProcessor := func(name string) object {
		addSource("input")
		processors[name] = object{"from": "input", "plugin": "jq", "config": object{"program": ".", "record": true}}
		return section(processors, name)
	}
	stored := map[string]bool{}
	for _, nodes := range []object{processors, section(fragment, "sinks")} {
		for name := range nodes {
			for _, parent := range names(section(nodes, name)["from"]) {
				switch node, _, hasOutput := strings.Cut(parent, "."); {
				case processors[node] != nil:
				case hasOutput:
					addProcessor(node)
				default:
					addSource(node)
				}
			}
			for _, store := range names(section(nodes, name)["stores"]) {
				stored[store] = true
			}
			for _, global := range names(section(nodes, name)["globals"]) {
				fillIn(section(fragment, "globals"), global, object{"topic": global + "-topic", "value": "json"})
			}
		}
	}
	for store := range section(fragment, "stores") {
		if !stored[store] {
			addProcessor("fills-" + store)["stores"] = store
		}
	}
	if len(sources) == 0 {
		addSource("input")
	}
	return fragment
}

// names reads a list, or a list of one with no brackets.
func names(value any) (list []string) {
	if items, ok := value.([]any); ok {
		for _, item := range items {
			list = append(list, fmt.Sprint(item))
		}
	} else if value != nil {
		list = append(list, fmt.Sprint(value))
	}
	return list
}

// The reader's own plugins are not at hand, so one that accepts every role and
// config takes their place.
var (
	ownPlugin = regexp.MustCompile(`\b(?:source: [\w./-]+|module: [\w./-]+\.wasm)`)
	anyDigest = regexp.MustCompile(`sha256: "?[0-9a-f]*…"?`)
	variable  = regexp.MustCompile(`\$\{(\w+)\}`)
)

// checkExample gives a pipeline to `check`, and test cases to `test`, in a
// folder with the files of testdata/beside.
func checkExample(t *testing.T, text string) error {
	standIn := harness.GoPlugin(t, "testdata/standin")
	module, err := os.ReadFile(standIn)
	harness.Check(t, err)
	text = ownPlugin.ReplaceAllLiteralString(text, fmt.Sprintf("module: %q", standIn))
	text = anyDigest.ReplaceAllLiteralString(text, fmt.Sprintf(`sha256: "%x"`, sha256.Sum256(module)))

	var example object
	if err := yaml.Unmarshal([]byte(text), &example); err != nil {
		return err
	}
	command := "check"
	if settings, _ := example["settings"].(object); example["tests"] != nil {
		command = "test"
	} else if settings["application.id"] == nil || example["sources"] == nil && example["globals"] == nil {
		whole, err := yaml.Marshal(complete(example))
		harness.Check(t, err)
		text = string(whole)
	}

	dir := t.TempDir()
	harness.Check(t, os.CopyFS(dir, os.DirFS("testdata/beside")))
	harness.WriteFile(t, filepath.Join(dir, "example.yaml"), text)
	cmd := harness.Command(t, dir, command, "example.yaml")
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		cmd.Env = append(cmd.Env, match[1]+"=example")
	}
	if p := harness.StartCommand(t, cmd); p.Wait() != 0 {
		return fmt.Errorf("%s%sin this file, made from the example:\n%s", p.Stdout(), p.Log(), text)
	}
	return nil
}

// checkBlock also refuses YAML that has another label, which would go unchecked.
func checkBlock(t *testing.T, b block) error {
	if b.language == "yaml" {
		return checkExample(t, b.text)
	}
	if b.language == "yml" || regexp.MustCompile(`^(settings|topics|plugins|globals|stores|sources|processors|sinks|tests|config):`).MatchString(b.text) {
		return errors.New("label this block yaml")
	}
	return nil
}

func TestEveryYAMLExampleIsAccepted(t *testing.T) {
	for _, p := range allPages(t) {
		for _, b := range p.blocks() {
			if b.file != "" && slices.Contains(pagesToFollow, p.path) {
				continue // It is run, with the files that the page puts beside it.
			}
			t.Run(b.place, func(t *testing.T) {
				t.Parallel()
				harness.Check(t, checkBlock(t, b))
			})
		}
	}
}

func TestWrongExamplesAreFound(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"settings: {poll_ms: 1}":                     "poll_ms",
		"stores: {recent: {ttl: soon}}":              "ttl",
		"sink: {out: {from: in, topic: out}}":        "unknown section",
		"plugin: rekey\nconfig: {kee: id}":           "kee",
		"config: {program: '.a |'}":                  "program",
		"plugins: {p: {module: p.wasm, sha: 1}}":     "unknown field",
		"sources: {in: {topic: a}, in: {topic: b}}}": "yaml",
		"settings: {application.id: a, bootstrap.servers: b}\nsources: {in: {topic: in}}\nsinks: {out: {from: absent, topic: out}}": "absent",
		"tests: [{name: a, steps: [{expect: {hourly: [{key: NZ}]}}]}]":                                                              "differs",
	} {
		complaint, _, _ := strings.Cut(fmt.Sprint(checkExample(t, text)), "in this file")
		expectComplaint(t, text, errors.New(complaint), want)
	}
	expectComplaint(t, "no label", checkBlock(t, block{text: "sources:\n"}), "label")
}
