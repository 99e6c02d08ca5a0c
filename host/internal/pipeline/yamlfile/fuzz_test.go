package yamlfile

import (
	"testing"

	"go.yaml.in/yaml/v4"
)

// An edit is refused, or else the file then has the text.
func FuzzReplace(f *testing.F) {
	for _, file := range []string{
		"a:\n  b: plain\n    folded # comment\nc: 1\n", "a: {b: 'it''s'}\n", "a:\r\n  b: |\r\n    one\r\n\r\n    two\r\n  c: 1\r\n", "\ufeffé: 1\na:\n  b: \"x\\\"\"", "a:\n  b:\n",
	} {
		f.Add([]byte(file), ".x\n| .y # it's")
	}
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		edited, err := Replace(file, []string{"a", "b"}, text)
		if err != nil {
			return
		}
		var read yaml.Node
		if err := yaml.Unmarshal(edited, &read); err != nil {
			t.Fatal(err)
		}
		_, a := fieldOf(read.Content[0], "a")
		if _, b := fieldOf(a, "b"); b.Value != text {
			t.Errorf("%q has %q", edited, b.Value)
		}
	})
}
