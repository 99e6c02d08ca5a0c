package safety

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var (
	kills = flag.Int("kills", 10, "how often TestKillsLeaveEveryCountExact kills the application")
	seed  = flag.Uint64("seed", 1, "the seed of the moments of those kills")
)

// Nothing is set but the application's name and broker. Records are large enough
// for fetches to be cut short, and each kill comes while there is a backlog.
func TestKillsLeaveEveryCountExact(t *testing.T) {
	const groups, perRound = 50, 4000
	a := newApp(t, 4, `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  keyed: {from: in, plugin: rekey, config: {key: group}}
  counts: {from: keyed, repartition: true, plugin: aggregate, stores: [counts], config: {fields: {n: count, sum: sum(id)}}}
sinks:
  out: {from: counts, topic: "{{out}}", value: json}
`)
	random := rand.New(rand.NewPCG(*seed, 0))
	counts, sums, id := map[string]int{}, map[string]int{}, 0
	for range *kills {
		records := make([]*kgo.Record, perRound)
		for i := range records {
			id++
			group := "g" + strconv.Itoa(random.IntN(groups))
			counts[group], sums[group] = counts[group]+1, sums[group]+id
			records[i] = harness.Record(strconv.Itoa(id), fmt.Sprintf(`{"group":%q,"id":%d,"padding":"%0600d"}`, group, id, 0))
		}
		a.Produce("in", records...)
		process := a.Start("a", a.pipeline)
		process.WaitForLog("Assigned tasks")
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		if process.Exited() {
			t.Fatal("the application stopped by itself")
		}
		process.Kill()
		// Now and then the stores must come from their changelogs alone.
		if random.IntN(10) == 0 {
			harness.Check(t, os.RemoveAll(filepath.Join(a.StateDir("a"), a.App, "db")))
		}
	}
	committed := len(a.Read("out"))
	a.drain()

	want := map[string]string{}
	for group, n := range counts {
		want[group] = fmt.Sprintf(`{"n":%d,"sum":%d}`, n, sums[group])
	}
	a.awaitLatest(want)
	seen := map[string]int{}
	for _, record := range a.Read("out") {
		group := string(record.Key)
		if seen[group]++; !strings.HasPrefix(string(record.Value), fmt.Sprintf(`{"n":%d,`, seen[group])) {
			t.Fatalf("output %d of %s is %s", seen[group], group, record.Value)
		}
	}
	t.Logf("seed %d: %d kills, %d records, of which %d were counted before the last kill", *seed, *kills, id, committed)
}
