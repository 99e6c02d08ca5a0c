package docs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// example stands for all the blocks that have one language on one page.
type example struct {
	path, language string
	blocks         int
	test           string
}

// examplesWithOwnTests are the blocks that no general rule checks. Each test reads its blocks from the page.
var examplesWithOwnTests = []example{
	{"docs/api.md", "sh", 2, "TestExamplesOfTheAPIAndOfMonitoring"},
	{"docs/commands.md", "sh", 18, "TestExamplesOfCommandsOn"},
	{"docs/commands.md", "json", 1, "TestExampleOfAPrintedRecord"},
	{"docs/cookbook.md", "java", 1, "TestKafkaStreamsCountsWordsAsTheRecipeDoes"},
	{"docs/csv.md", "sh", 1, "TestExampleOfCSV"},
	{"docs/guarantees.md", "", 1, "TestErrorAboutLostInput"},
	{"docs/install.md", "sh", 3, "TestGoInstallFromGit"}, // TestReleaseArchives runs the last.
	{"docs/monitoring.md", "sh", 1, "TestExamplesOfTheAPIAndOfMonitoring"},
	{"docs/plugins.md", "sh", 2, "TestExamplesOfPlugins"},
	{"docs/plugins.md", "rust", 1, "TestSnippetsInRust"},
	{"docs/python.md", "sh", 2, "TestExamplesOfPython"},
	{"docs/python.md", "python", 1, "TestExamplesOfPython"},
	{"docs/python.md", "text", 1, "TestExamplesOfPython"},
	{"docs/scaling.md", "", 1, "TestErrorAboutAnotherTopology"},
	{"docs/scripts.md", "sh", 2, "TestExamplesOfScripts"},
	{"docs/scripts.md", "ts", 1, "TestExamplesOfScripts"},
	{"docs/scripts.md", "text", 1, "TestExamplesOfScripts"},
	{"docs/sdks.md", "go", 3, "TestSnippetsInGo"},
	{"docs/sdks.md", "rust", 2, "TestSnippetsInRust"},
	{"docs/sdks.md", "c", 1, "TestThePluginInEachLanguageWorks"},
	{"docs/sdks.md", "zig", 1, "TestThePluginInEachLanguageWorks"},
	{"docs/sdks.md", "ts", 1, "TestThePluginInEachLanguageWorks"},
	{"docs/security.md", "sh", 1, "TestTheCommandsGrantTheLeastACLs"},
	{"docs/security.md", "", 1, "TestErrorAboutAnUntrustedCertificate"},
	{"docs/testing.md", "", 1, "TestReportOfAFailedCase"},
}

// needsOwnTest reports whether a block escapes the tests that go through every page.
func (p page) needsOwnTest(b block) bool {
	switch {
	case b.language == "mermaid": // It is a picture.
	case b.language == "yaml": // TestEveryYAMLExampleIsAccepted
	case isForContributors(b): // TestWhatCommandsForContributorsNameExists
	case slices.Contains(pagesToFollow, p.path): // TestPagesWorkAsWritten
		return b.file == "" && !slices.Contains([]string{"sh", "text", "log"}, b.language)
	default:
		return true
	}
	return false
}

func (p page) checkCoverage(examples []example) (faults error) {
	places, tested := map[string][]string{}, map[string]int{}
	for _, e := range examples {
		if e.path == p.path {
			places[e.language], tested[e.language] = nil, e.blocks
		}
	}
	for _, b := range p.blocks() {
		if p.needsOwnTest(b) {
			places[b.language] = append(places[b.language], b.place)
		}
	}
	for language, found := range places {
		if len(found) != tested[language] {
			faults = errors.Join(faults, fmt.Errorf("%s has %d blocks labelled %q %v, and tests read %d: have a test read each, and count it in examplesWithOwnTests",
				p.path, len(found), language, found, tested[language]))
		}
	}
	return faults
}

func TestEveryBlockOfTheManualHasATest(t *testing.T) {
	for _, p := range manualPages(t) {
		if err := p.checkCoverage(examplesWithOwnTests); err != nil {
			t.Error(err)
		}
	}
	var tests string
	for _, dir := range []string{"docs", "install"} {
		source, err := sourceOf(filepath.Join("tests", dir), "*_test.go")
		harness.Check(t, err)
		tests += source
	}
	for _, e := range examplesWithOwnTests {
		if !strings.Contains(tests, "\nfunc "+e.test) {
			t.Errorf("there is no %s to read %s", e.test, e.path)
		}
	}
}

func TestUntestedBlocksAreFound(t *testing.T) {
	const script = "```sh\nls\n```\n"
	examples := []example{{"page.md", "sh", 1, "TestPage"}}
	harness.Check(t, parsePage("page.md", script).checkCoverage(examples))
	for source, want := range map[string]string{
		"":                           `0 blocks labelled "sh"`,
		script + script:              `2 blocks labelled "sh"`,
		script + "```go\nf()\n```\n": `1 blocks labelled "go"`,
		script + "```sh\ngo test ./...\nls\n```\n": `2 blocks labelled "sh"`,
	} {
		expectComplaint(t, source, parsePage("page.md", source).checkCoverage(examples), want)
	}
	expectComplaint(t, "code that is not saved", parsePage("README.md", "```ts\nf()\n```\n").checkCoverage(nil), `labelled "ts"`)
}
