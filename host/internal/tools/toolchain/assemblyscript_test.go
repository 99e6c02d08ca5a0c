package toolchain

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestNewPluginsPinTheSameAssemblyScript(t *testing.T) {
	manifest, err := os.ReadFile("../scaffold/templates/assemblyscript/common/package.json.tmpl")
	name, version, _ := strings.Cut(assemblyScriptPackage, "@")
	if want := fmt.Sprintf("%q: %q", name, version); err != nil || !strings.Contains(string(manifest), want) {
		t.Errorf("the template lacks %s (%v)", want, err)
	}
}
