package api

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// operation is one route of docs/openapi.yaml.
type operation struct {
	method, path string
	// Security is nil for a route that reads, and empty for a probe.
	Security  *[]any
	Responses map[string]struct {
		Ref string `yaml:"$ref"`
	}
}

func (o operation) isProbe() bool { return o.Security != nil && len(*o.Security) == 0 }
func (o operation) changes() bool { return o.Security != nil && len(*o.Security) == 1 }

type description struct {
	// operations is indexed by the patterns of routes.
	operations map[string]operation
	routes     *http.ServeMux

	mu      sync.Mutex
	schemas *jsonschema.Compiler
}

var readDescription = sync.OnceValues(func() (*description, error) {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "openapi.yaml"))
	if err != nil {
		return nil, err
	}
	var whole any
	var typed struct {
		Paths map[string]map[string]operation
	}
	for _, into := range []any{&whole, &typed} {
		if err := yaml.Unmarshal(text, into); err != nil {
			return nil, err
		}
	}
	d := &description{operations: map[string]operation{}, routes: http.NewServeMux(), schemas: jsonschema.NewCompiler()}
	for path, operations := range typed.Paths {
		for method, o := range operations {
			o.method, o.path = strings.ToUpper(method), path
			pattern := o.method + " " + strings.Replace(path, "{key}", "{key...}", 1)
			if path == "/" {
				pattern += "{$}"
			}
			d.operations[pattern] = o
			d.routes.Handle(pattern, http.NotFoundHandler())
		}
	}
	forbidOtherFields(whole)
	return d, d.schemas.AddResource("openapi.json", whole)
})

func loadDescription(t *testing.T) *description {
	t.Helper()
	d, err := readDescription()
	harness.Check(t, err)
	return d
}

// forbidOtherFields makes a field that is not described an error. The published
// description allows them, so that clients go on working when one is added.
func forbidOtherFields(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			forbidOtherFields(child)
		}
	case map[string]any:
		for _, child := range node {
			forbidOtherFields(child)
		}
		if node["properties"] != nil {
			node["additionalProperties"] = false
		}
	}
}

// check holds a JSON answer against the schema for its route and status.
func (d *description) check(request *http.Request, got answer) error {
	if !strings.HasPrefix(got.header.Get("Content-Type"), "application/json") {
		return nil
	}
	response := "#/components/responses/Error"
	if _, pattern := d.routes.Handler(request); pattern != "" {
		o, code := d.operations[pattern], strconv.Itoa(got.status)
		if _, listed := o.Responses[code]; !listed {
			code = "default"
		}
		if response = o.Responses[code].Ref; response == "" {
			response = fmt.Sprintf("#/paths/%s/%s/responses/%s", strings.ReplaceAll(o.path, "/", "~1"), strings.ToLower(o.method), code)
		}
	}
	body, err := jsonschema.UnmarshalJSON(strings.NewReader(got.body))
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	schema, err := d.schemas.Compile("openapi.json" + response + "/content/application~1json/schema")
	if err != nil {
		return err
	}
	return schema.Validate(body)
}
