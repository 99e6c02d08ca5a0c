package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

var update = flag.Bool("update", false, "rewrite docs/pipeline.schema.json")

const (
	manualPath   = "../../../../docs/configuration.md"
	settingsPath = "../../../../docs/settings.md"
	schemaPath   = "../../../../docs/pipeline.schema.json"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func manualExample(t testing.TB) string {
	_, rest, _ := strings.Cut(readFile(t, manualPath), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	return example
}

type manualRow struct{ fallback, meaning string }

// manualRows returns the rows of the manual's tables, as settings/poll.ms or
// topics/seed.file.
func manualRows(t testing.TB) map[string]manualRow {
	rowPattern := regexp.MustCompile("^\\| `([^`]+)` \\|([^|]*)\\| ([^|]*) \\|$")
	rows, section := map[string]manualRow{}, "settings"
	for line := range strings.SplitSeq(readFile(t, settingsPath)+readFile(t, manualPath), "\n") {
		if heading := strings.ToLower(strings.TrimLeft(line, "# ")); strings.HasPrefix(line, "##") && slices.Contains(sections, heading) {
			section = heading
		} else if match := rowPattern.FindStringSubmatch(line); match != nil {
			rows[section+"/"+match[1]] = manualRow{strings.TrimSpace(match[2]), match[3]}
		}
	}
	return rows
}

const topicSettingsRow = "settings/topic.SETTING"

func settingRow(name string) string {
	if strings.HasPrefix(name, "log.level.") {
		name = "log.level.COMPONENT"
	}
	return "settings/" + name
}

func TestManualGivesEverySettingWithItsDefault(t *testing.T) {
	rows := manualRows(t)
	unclaimed := maps.Clone(rows)
	delete(unclaimed, topicSettingsRow)
	for _, s := range new(Settings).table() {
		row, ok := rows[settingRow(s.name)]
		delete(unclaimed, settingRow(s.name))
		if !ok || (s.fallback != "" && row.fallback != "`"+s.fallback+"`") {
			t.Errorf("%s: the manual gives the default %q, and the code %q", s.name, row.fallback, s.fallback)
		}
		if strings.HasPrefix(row.meaning, "*Secret.*") != (s.form.name == "secret") {
			t.Errorf("%s: the manual and the code differ on whether it is a secret", s.name)
		}
		mentions := s.form.choices
		if component, ok := strings.CutPrefix(s.name, "log.level."); ok {
			mentions = []string{component}
		}
		for _, word := range mentions {
			if !strings.Contains(row.meaning, "`"+word+"`") {
				t.Errorf("%s: the manual does not mention %s", s.name, word)
			}
		}
	}
	for name := range unclaimed {
		if strings.HasPrefix(name, "settings/") {
			t.Errorf("the manual has %s, and the code does not", name)
		}
	}
}

type object = map[string]any

func typed(types ...string) object { return object{"type": append(types, "null")} }

func textSchema() object { return typed("string", "number") }

func listSchema() object {
	return object{"type": []string{"array", "string", "number", "null"}, "items": textSchema()}
}

// offering has editors suggest names, where a user's own will do too.
func offering(choices ...string) object {
	schema := textSchema()
	schema["examples"] = choices
	return schema
}

// choiceSchema takes each choice in lower or upper case, and any reference.
func choiceSchema(choices ...string) object {
	var spellings []string
	for _, choice := range choices {
		spellings = append(spellings, strings.ToLower(choice), strings.ToUpper(choice))
	}
	return object{"type": []string{"string", "null"}, "examples": choices, "pattern": "^(" + strings.Join(spellings, "|") + `)?$|\$\{`}
}

func builtinsFor(jobs ...job) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(builtins)), func(name string) bool { return !slices.Contains(jobs, builtins[name]) })
}

func settingSchema(s setting) object {
	switch s.form.name {
	case "integer", "boolean":
		return typed(s.form.name, "string")
	case "list":
		return listSchema()
	case "choice":
		return choiceSchema(s.form.choices...)
	}
	if s.form.choices != nil {
		return offering(s.form.choices...)
	}
	return textSchema()
}

// schemaWriter makes the schema from the loader's tables and the manual's words.
type schemaWriter struct {
	t    *testing.T
	rows map[string]manualRow
}

var markdown = regexp.MustCompile("`|" + `\[([^]]*)\]\([^)]*\)`)

func (w schemaWriter) described(schema object, rowName string) object {
	row, ok := w.rows[rowName]
	if !ok {
		w.t.Errorf("the manual has no row for %s", rowName)
	}
	description := strings.Replace(row.meaning, "*Secret.*", "Secret.", 1)
	if row.fallback != "" && !strings.HasPrefix(row.fallback, "required") && !strings.HasPrefix(row.fallback, "see ") {
		description += " Default: " + row.fallback + "."
	}
	schema["description"] = markdown.ReplaceAllString(description, "$1")
	return schema
}

func (w schemaWriter) field(name, rowName string) object {
	switch name {
	case "seed":
		return w.mapOf(name, rowName+".", "string")
	case "columns", "text", "numbers", "missing":
		return listSchema()
	case "header_line":
		return typed("integer", "string")
	case "limits", "csv":
		return w.mapOf(name, rowName+".")
	case "repartition":
		return w.mapOf(name, rowName+".", "boolean", "string")
	case "timestamp":
		return w.mapOf(name, rowName+".", "string", "number")
	case "unit":
		return offering("s", "ms", "us", "ns")
	case "late":
		return offering("dead-letter", "drop")
	case "config":
		return typed("object")
	case "from", "stores", "globals", "topics":
		return listSchema()
	case "partitions", "logs":
		return typed("integer", "string")
	case "compact":
		return typed("boolean", "string")
	case "partitioner":
		return choiceSchema(partitioner.Names()...)
	case "clock":
		return offering("stream", "wall")
	case "on_error":
		return offering(builtinsFor(handlerJob)...)
	case "plugin":
		return offering(builtinsFor(processorJob)...)
	case "builtin":
		return offering(builtinsFor(formatJob, handlerJob, processorJob)...)
	}
	if rowName == "sources/topic" {
		return listSchema()
	}
	if name == "value" || (name == "key" && rowName != "topics/seed.key") {
		return offering(builtinsFor(formatJob)...)
	}
	return textSchema()
}

func (w schemaWriter) mapOf(kind, rowPrefix string, otherTypes ...string) object {
	properties, required := object{}, []string{}
	for _, name := range fields[kind] {
		properties[name] = w.described(w.field(name, rowPrefix+name), rowPrefix+name)
		if w.rows[rowPrefix+name].fallback == "required" {
			required = append(required, name)
		}
	}
	schema := typed(append(otherTypes, "object")...)
	schema["properties"], schema["required"], schema["additionalProperties"] = properties, required, false
	return schema
}

func (w schemaWriter) root() object {
	settings := object{}
	for _, s := range new(Settings).table() {
		settings[s.name] = w.described(settingSchema(s), settingRow(s.name))
	}
	for alias, name := range settingAliases {
		settings[alias] = settings[name]
	}
	properties := object{"settings": object{
		"type": "object", "properties": settings, "additionalProperties": false,
		"patternProperties": object{`^topic\.`: w.described(typed("string", "number", "boolean"), topicSettingsRow)},
	}}
	for _, section := range sections[1:] {
		schema := typed("object")
		schema["additionalProperties"] = w.mapOf(strings.TrimSuffix(section, "s"), section+"/")
		properties[section] = schema
	}
	return object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "wasmstreams pipeline",
		"$comment": "Generated by: go test ./host/internal/pipeline/config -run TestSchemaIsCurrent -update",
		"type":     "object", "properties": properties,
		"patternProperties": object{"^" + extensionPrefix: true}, "additionalProperties": false,
	}
}

func TestSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(schemaWriter{t, manualRows(t)}.root(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	// A list of words reads better on one line.
	want = regexp.MustCompile(`\[\n[^][{}]*\]`).ReplaceAllFunc(want, func(list []byte) []byte {
		return []byte("[" + string(bytes.Join(bytes.Fields(list[1:len(list)-1]), []byte(" "))) + "]")
	})
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(schemaPath, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readFile(t, schemaPath) != string(want) {
		t.Error("the schema is stale: run this test with -update")
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		manualExample(t):                                        true,
		everyField:                                              true,
		minimal + "x-anchors: [1]":                              true,
		minimal + "sink: {}":                                    false,
		minimal + "sinks: {out: {topic: o}}":                    false,
		minimal + "topics: {t: {partition: 1}}":                 false,
		minimal + "topics: {t: {partitions: 1.5}}":              false,
		minimal + "plugins: {p: {module: m, limits: {cpu: 1}}}": false,
		withSettings("log.level: WARN"):                         true,
		withSettings("log.level: ${WASMSTREAMS_UNSET:-warn}"):   true,
		withSettings("log.level: loud"):                         false,
		withSettings("poll_ms: 1"):                              false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		_, loadErr := parse(text)
		if schemaErr := schema.Validate(value); (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nschema: %v\nloader: %v", text, schemaErr, loadErr)
		}
	}
}
