//go:build ci

package docs

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// A snippet is a part of a program. These tests supply the rest, and check what the page says of it.

func runTool(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	p := harness.StartCommand(t, cmd)
	if p.Wait() != 0 {
		t.Fatalf("%s failed:\n%s", p, p.Stdout())
	}
	return p.Stdout()
}

const unitTestInGo = `package main

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugintest"
)

func TestSnippets(t *testing.T) {
	%s
	if err != nil || len(out) != 1 {
		t.Errorf("the processor gave %%v, %%v", out, err)
	}
	if cents, err := host.Migrate("k", plugintest.JSON("{\"total\": 12}"), 1); err != nil || cents.String() != "{\"total\":1200}" {
		t.Errorf("the migration gave %%v, %%v", cents, err)
	}
}
`

func TestSnippetsInGo(t *testing.T) {
	t.Parallel()
	blocks := blocksIn(t, "docs/sdks.md", "go")
	plugin, unitTest, migration := blocks[0].text, blocks[1].text, blocks[2].text
	const sdk = "github.com/wasmstreams/wasmstreams/plugins/sdk/go/"

	dir := t.TempDir()
	harness.Run(t, dir, "plugin", "new", ".", "--lang", "go").ExpectExit(0)
	harness.WriteFile(t, filepath.Join(dir, "main.go"), strings.NewReplacer(
		"import (\n", fmt.Sprintf("import (\n%q\n%q\n", sdk+"migration", sdk+"value"),
		"func init() { processor.Register(setup) }\n", migration,
	).Replace(plugin))
	harness.WriteFile(t, filepath.Join(dir, "main_test.go"), fmt.Sprintf(unitTestInGo, unitTest))
	runTool(t, dir, "go", "test", ".")
}

func TestSnippetsInRust(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.Run(t, dir, "plugin", "new", ".", "--lang", "rust").ExpectExit(0)
	test := func(plugin, body string) {
		harness.WriteFile(t, filepath.Join(dir, "src/lib.rs"), plugin+"#[test]\nfn snippet() -> Result<()> {\n"+body+"Ok(())\n}\n")
		expectText(t, runTool(t, dir, "cargo", "test", "--quiet", "--lib"), " 1 passed")
	}
	blocks := blocksIn(t, "docs/sdks.md", "rust")
	test(blocks[0].text, blocks[1].text+"assert_eq!(out.len(), 1);\n")
	test(blocksIn(t, "docs/plugins.md", "rust")[0].text, `
use wasmstreams::testing::{Data, Setup};
let cents = Setup::new().migration::<ToCents>(2)?.migrate("k", Data::from_json("12"), 1)?;
assert_eq!(cents.json(), "1200");
`)
}

// wordCountInJava sends its argument through a topology, and prints the last count of each word.
const wordCountInJava = `
import java.util.*;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

public class WordCount {
    public static void main(String[] args) {
        StreamsBuilder builder = new StreamsBuilder();
        %s
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "word-count");
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        try (TopologyTestDriver driver = new TopologyTestDriver(builder.build(), settings)) {
            driver.createInputTopic("lines", new StringSerializer(), new StringSerializer()).pipeInput(args[0]);
            var counts = driver.createOutputTopic("word-counts", new StringDeserializer(), new LongDeserializer());
            new TreeMap<>(counts.readKeyValuesToMap()).forEach((word, count) -> System.out.println(word + " " + count));
        }
    }
}
`

// TestPagesWorkAsWritten shows that the pipeline gives the recipe's output. This shows that the Java does.
func TestKafkaStreamsCountsWordsAsTheRecipeDoes(t *testing.T) {
	t.Parallel()
	_, recipe, _ := strings.Cut(harness.ReadFile(t, harness.Root(), "docs/cookbook.md"), "\n## Move from Kafka Streams\n")
	recipe, _, _ = strings.Cut(recipe, "\n## ")
	input := regexp.MustCompile(`echo '"(.*)"'`).FindStringSubmatch(recipe)
	var want string
	for _, count := range regexp.MustCompile(`"key":"(\w+)","value":(\d+)`).FindAllStringSubmatch(recipe, -1) {
		want += count[1] + " " + count[2] + "\n"
	}
	if input == nil || want == "" {
		t.Fatal("the recipe shows no input, or no counts")
	}

	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "WordCount.java"), fmt.Sprintf(wordCountInJava, blocksIn(t, "docs/cookbook.md", "java")[0].text))
	runTool(t, harness.Root(), "mvn", "--batch-mode", "--quiet", "--file", "host/internal/suites/differential/testdata/pom.xml",
		"dependency:build-classpath", "-Dmdep.outputFile="+filepath.Join(dir, "classpath"))
	harness.Check(t, matchOutput(runTool(t, dir, "java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir="+dir,
		"-cp", harness.ReadFile(t, dir, "classpath"), "WordCount.java", input[1]), want))
}
