package simulation

import (
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const users = 5

// counting is the scenario for commits: totals, windows and swaps, in which every record shows.
type counting struct {
	*world
	model *countingModel
}

func countingFile(version int) string { return fmt.Sprintf(settings+countingPipeline, version) }

// countingConfigs holds what each version of the swapped plugin changes.
var countingConfigs = sync.OnceValue(func() (all [versions]map[string]config.PluginConfig) {
	for version := range all {
		processors := parse(countingFile(version)).Processors
		all[version] = map[string]config.PluginConfig{"processor:stamped": processors[len(processors)-1].Config}
	}
	return all
})

// runCounting writes input through a spell of faults, and then sees that every result comes.
func runCounting(r *rig, seed uint64, trace tracer) *world {
	w := counting{world: newWorld(r.load(countingFile(0), 0), r.disks, seed, trace, "exactly_once_v2", "exactly_once_v2", "exactly_once_v2", "exactly_once_alpha", "at_least_once")}
	defer w.killAll()
	w.model = newCountingModel(w.transactional(), w.failf)
	w.onOutput, w.onCutover = w.model.output, w.model.noteCutover
	w.configsAt = func(version int64) map[string]config.PluginConfig { return countingConfigs()[version] }

	spell := 20*time.Second + w.upTo(2*w.settings.SessionTimeout)
	for range 60 {
		w.after(w.upTo(spell), w.writeBurst)
	}
	w.suffer(spell)
	w.awaitResults("with the local state")
	w.stopAll()
	w.startAll(true)
	w.awaitResults("from the changelogs alone")
	w.model.checkCutovers()
	return w.world
}

// awaitResults shows all the state: a record for each user gives its total, and closes the windows.
func (w counting) awaitResults(how string) {
	w.runFor(windowMillis*time.Millisecond, never)
	for user := range users {
		w.write(int32(user%partitions), user)
	}
	if !w.runFor(patience, func() bool { return w.model.missing() == "" }) {
		w.failf("%s, %s", how, w.model.missing())
	}
}

func (w counting) writeBurst() {
	for range 1 + w.random.IntN(8) {
		w.write(w.random.Int32N(partitions), w.random.IntN(users))
	}
}

func (w counting) write(partition int32, user int) {
	key := fmt.Sprintf("k%d-%d", partition, w.random.IntN(2))
	value := w.model.input(partition, key, fmt.Sprintf("u%d", user), 1+w.random.Int64N(1000), w.now.UnixMilli())
	w.broker.Write(&kgo.Record{Topic: "in", Partition: partition, Key: []byte(key), Value: value, Timestamp: time.UnixMilli(w.now.UnixMilli())})
}
