//go:build ci

package runtime

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFixturesMatchTheirSource(t *testing.T) {
	builds := map[string][]string{
		"testdata/rustguest/guest.rs": {
			"rustc", "--edition=2024", "--target=wasm32-unknown-unknown", "--crate-type=cdylib", "-Copt-level=3", "-Clto", "-Cstrip=debuginfo",
		},
	}
	for _, source := range must(filepath.Glob("testdata/*.wat")) {
		builds[source] = []string{"wat2wasm", "--debug-names"}
	}
	for source, command := range builds {
		committed := strings.TrimSuffix(source, filepath.Ext(source)) + ".wasm"
		fresh := filepath.Join(t.TempDir(), filepath.Base(committed))
		build := exec.Command(command[0], append(command[1:], filepath.Base(source), "-o", fresh)...)
		build.Dir = filepath.Dir(source)
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", build, err, output)
		}
		if !bytes.Equal(must(os.ReadFile(fresh)), must(os.ReadFile(committed))) {
			t.Errorf("%s is stale; in its folder, run: %s %s -o %s",
				committed, strings.Join(command, " "), filepath.Base(source), filepath.Base(committed))
		}
	}
}
