package task

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A record says what each node is to do with it: give that many copies, which note their way, or fail for -1.
func copier(name, from, handler string) string {
	return fmt.Sprintf(`
  %s: {from: %s, plugin: jq, on_error: %s, config: {program: 'if .%[1]s == -1 then error("no") else range(.%[1]s // 1) as $i | .way += "%[1]s\($i)" end'}}`,
		name, from, handler)
}

const router = `
  route: {from: a, plugin: jq, config: {record: true, program: '.output = (if .value.turn then "turn" else null end)'}}`

var mergingPipelines = []struct{ name, processors, last string }{
	{"either branch", copier("a", "in", "skip") + router + copier("b", "route.turn", "skip") + copier("c", "route", "dead-letter") + copier("d", "[c, b]", "skip"), "d"},
	{"both branches", copier("a", "in", "skip") + copier("b", "a", "dead-letter") + copier("c", "a", "skip") + copier("d", "[c, in, b]", "skip"), "d"},
	{"twice", copier("a", "in", "skip") + copier("b", "in", "skip") + copier("c", "[a, b]", "dead-letter") + copier("d", "in", "skip"), "[d, c, a]"},
}

// scripts returns inputs for copiers. Each count is 1, or one in four times any of others.
func scripts(random *rand.Rand, others ...int) (values []string) {
	for n := range 120 {
		value := fmt.Sprintf(`{"n":%d,"turn":%t`, n, random.IntN(2) == 0)
		for _, node := range "abcd" {
			if random.IntN(4) == 0 && n > 20 {
				value += fmt.Sprintf(`,"%c":%d`, node, others[random.IntN(len(others))])
			}
		}
		values = append(values, value+"}")
	}
	return values
}

// playInBatches runs values through a new task, and returns all that it sends and how often it calls jq.
func (r *rig) playInBatches(values []string, size int) (sent string, calls int64) {
	r.StreamTask, r.sent = NewStreamTask(r.ctx, plan.TaskID{}, []string{"in"}, r.State, r.collector), nil
	check(r.t, r.Start(nil, wallTime))
	stats := r.ctx.Plugins[r.nodes[1].Processor.ID].Version.Stats
	before := stats.Calls.Load()
	for i, value := range values {
		r.fetch("in", 1, value, 0)
		if (i+1)%size == 0 || i == len(values)-1 {
			check(r.t, r.work())
		}
	}
	return strings.Join(r.sent, "\n"), stats.Calls.Load() - before
}

func TestBranchesMergeInTheOrderOfDepthFirst(t *testing.T) {
	for _, p := range mergingPipelines {
		t.Run(p.name, func(t *testing.T) {
			r := newRig(t, "sources: {in: {topic: in, value: json}}\nsinks: {out: {from: "+p.last+", topic: out, value: json}}\nprocessors:"+p.processors)
			r.ctx.FixedBatchSizes = true
			for seed, others := range [][]int{{0}, {0, 0, 0, 0, 0, -1}, {0, 2}, {0, 0, 2, 3, -1}, {0, 0, 0, 0, 0, 0, 2}} {
				values := scripts(rand.New(rand.NewPCG(uint64(seed), 0)), others...)
				want, callsAlone := r.playInBatches(values, 1)
				for _, size := range []int{3, len(values)} {
					got, calls := r.playInBatches(values, size)
					if got != want {
						t.Fatalf("seed %d, in batches of %d:\n%s\none at a time:\n%s", seed, size, got, want)
					}
					if isPlain := len(others) == 1 && p.name != "twice"; isPlain && size == len(values) && calls > callsAlone/5 {
						t.Errorf("batches take %d calls, and single records %d", calls, callsAlone)
					}
				}
			}
		})
	}
}
