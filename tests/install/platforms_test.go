//go:build ci

package install

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// This takes a tenth of the time that building does, which is left to a release.
func TestOtherPlatformsPassTheTypeChecker(t *testing.T) {
	for _, platform := range []string{"darwin/arm64", "windows/amd64"} {
		system, arch, _ := strings.Cut(platform, "/")
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.LoadAllSyntax, Dir: harness.Root(),
			Env: append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"),
		}, "./cmd/wasmstreams")
		harness.Check(t, err)
		if len(loaded) != 1 || packages.PrintErrors(loaded) > 0 {
			t.Errorf("the binary does not compile for %s", platform)
		}
	}
}
