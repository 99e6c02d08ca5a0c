//go:build ci

package nexmark

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var generatorFlags = flag.String("generate", "", "flags for the generator, such as -events=1000000 -seed=2")

func TestMain(m *testing.M) { harness.Main(m) }

// row is a result. Numbers are compared as the floats that are nearest to them, since SQLite has no others.
type row map[string]any

func TestQueriesAgreeWithSQLite(t *testing.T) {
	env := harness.New(t)
	example := filepath.Join(harness.Root(), "plugins", "examples", "nexmark")
	run(t, example, "", slices.Concat([]string{"go", "run", "./generate", "-dir", filepath.Join(env.Dir, "data")}, strings.Fields(*generatorFlags))...)
	run(t, env.Dir, harness.ReadFile(t, "testdata", "answers.sql"), "sqlite3", "-bail", "answers.db")

	// Topics and applications get names of this test's own.
	pipeline := func(query string) string {
		yaml := strings.NewReplacer("nexmark.", env.App+"-", "${KAFKA_BROKERS:-embedded}", env.Brokers).Replace(harness.ReadFile(t, example, query+".yaml"))
		return env.WriteFile(query+".yaml", yaml)
	}
	for _, input := range [][3]string{{"q0", "bid", "bidder"}, {"q3", "auction", "id"}, {"q3", "person", "id"}, {"q13", "side", "key"}} {
		env.Run("produce", pipeline(input[0]), env.Topic(input[1]), "--file", "data/"+input[1]+".jsonl", "--key", input[2]).ExpectExit(0)
	}

	for number := range 23 {
		if number == 10 {
			continue
		}
		query := fmt.Sprint("q", number)
		file := pipeline(query)
		t.Run(query, func(t *testing.T) {
			t.Parallel()
			var want []row
			harness.Check(t, json.Unmarshal([]byte(run(t, env.Dir, "", "sqlite3", "-json", "answers.db", "SELECT * FROM "+query)), &want))

			started := time.Now()
			harness.Run(t, env.Dir, "run", file, "--finish", "--set", "state.dir="+env.StateDir(query)).ExpectExit(0)
			reader := harness.NewOn(t, env.Brokers)
			reader.App = env.App
			records := reader.Read(query)
			if reader.TopicConfig(query)["cleanup.policy"] == "compact" {
				records = compacted(records)
			}
			got := rowsOf(t, records, want[0]["key"] != nil)
			if query == "q12" {
				got = sumOverWindows(t, got, started)
			}
			expectRows(t, got, want)
		})
	}
}

func run(t *testing.T, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	return harness.StartCommand(t, cmd).ExpectExit(0).Stdout()
}

func compacted(records []*kgo.Record) (kept []*kgo.Record) {
	for key, value := range harness.Latest(records) {
		kept = append(kept, harness.Record(key, value))
	}
	return kept
}

// rowsOf gives a row for each record, or for each item of its list.
func rowsOf(t *testing.T, records []*kgo.Record, withKeys bool) (all []row) {
	for _, record := range records {
		rows := []row{nil}
		if json.Unmarshal(record.Value, &rows[0]) != nil {
			harness.Check(t, json.Unmarshal(record.Value, &rows))
			for i := range rows {
				rows[i]["rank"] = i + 1
			}
		}
		for i := 0; withKeys && i < len(rows); i++ {
			rows[i]["key"] = json.Number(record.Key)
		}
		all = append(all, rows...)
	}
	return all
}

// sumOverWindows adds up each bidder's windows, which must differ and lie in the time of the run.
func sumOverWindows(t *testing.T, windows []row, started time.Time) (sums []row) {
	bids, seen := map[any]float64{}, map[[2]any]bool{}
	for _, window := range windows {
		start, _ := window["window_start"].(float64)
		id := [2]any{window["bidder"], start}
		if seen[id] || window["window_end"] != start+10_000 || int64(start)+10_000 <= started.UnixMilli() || int64(start) > time.Now().UnixMilli() {
			t.Fatalf("%v came twice, or is no ten seconds of the run", window)
		}
		count, _ := window["bids"].(float64)
		seen[id] = true
		bids[window["bidder"]] += count
	}
	for bidder, count := range bids {
		sums = append(sums, row{"bidder": bidder, "bids": count})
	}
	return sums
}

// expectRows requires the same rows, each as often, in any order.
func expectRows(t *testing.T, got, want []row) {
	surplus := map[string]int{}
	for step, rows := range map[int][]row{1: got, -1: want} {
		for _, r := range rows {
			text, err := json.Marshal(r)
			harness.Check(t, err)
			surplus[string(text)] += step
		}
	}
	var differences []string
	for text, count := range surplus {
		if count != 0 {
			differences = append(differences, fmt.Sprintf("%s %+d times", text, count))
		}
	}
	slices.Sort(differences)
	if len(differences) > 0 {
		t.Errorf("%d rows, and %d in SQLite. %d differ, such as:\n%s", len(got), len(want), len(differences), strings.Join(differences[:min(len(differences), 10)], "\n"))
	}
	t.Logf("%d rows", len(want))
}
