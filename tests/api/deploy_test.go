package api

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestTheStatefulSetSetsAllThatItsPipelineNeeds(t *testing.T) {
	t.Parallel()
	file, err := os.Open(filepath.Join(harness.Root(), "docs", "deploy", "statefulset.yaml"))
	harness.Check(t, err)
	defer file.Close()

	dir := t.TempDir()
	check := harness.Command(t, dir, "check", "pipeline.yaml")
	for decoder, kind := yaml.NewDecoder(file), ""; kind != "StatefulSet"; {
		var object struct {
			Kind string
			Data map[string]string
			Spec struct {
				Template struct {
					Spec struct {
						Containers []struct {
							Env []struct{ Name, Value string }
						}
					}
				}
			}
		}
		harness.Check(t, decoder.Decode(&object))
		kind = object.Kind
		for name, content := range object.Data {
			harness.WriteFile(t, filepath.Join(dir, name), content)
		}
		for _, container := range object.Spec.Template.Spec.Containers {
			for _, variable := range container.Env {
				check.Env = append(check.Env, variable.Name+"="+cmp.Or(variable.Value, strings.ToLower(variable.Name)))
			}
		}
	}
	harness.StartCommand(t, check).ExpectExit(0)
}
