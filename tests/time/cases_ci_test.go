//go:build ci

package time

import "testing"

func TestShippedCasesInOtherLanguagesPass(t *testing.T) {
	files := exampleCases(t, false)
	// A role's cases are the same in every language.
	for role, language := range map[string]string{"processor": "rust", "deserializer": "c", "serializer": "assemblyscript", "handler": "go"} {
		files = append(files, scaffold(t, "plugin", "new", ".", "--lang", language, "--role", role))
	}
	passCases(t, files...)
}
