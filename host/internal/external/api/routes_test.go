package api

import (
	"log/slog"
	"maps"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

// The tests in tests/api take their list of routes from the description, and
// hold each answer against it. This one shows that the list is complete.
func TestOpenAPIDescribesEveryRouteAndItsAccess(t *testing.T) {
	text, err := os.ReadFile("../../../../docs/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var description struct {
		Paths map[string]map[string]struct{ Security *[]map[string]any }
	}
	if err := yaml.Unmarshal(text, &description); err != nil {
		t.Fatal(err)
	}
	described := map[string]access{}
	for path, operations := range description.Paths {
		for method, operation := range operations {
			needs := reads
			if operation.Security != nil {
				needs = [...]access{probes, changes, reads}[len(*operation.Security)]
			}
			described[strings.ToUpper(method)+" "+path] = needs
		}
	}

	served := map[string]access{}
	for _, row := range (&Server{cfg: Config{Log: slog.Default()}}).routes() {
		served[row.method+" "+strings.NewReplacer("{$}", "", "...}", "}").Replace(row.pattern)] = row.access
	}
	if !maps.Equal(served, described) {
		t.Errorf("the routes, with their access, are\n%v\nand openapi.yaml has\n%v", served, described)
	}
}
