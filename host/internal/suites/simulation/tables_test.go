package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

const (
	// seedsPerTables is how many seeds in a row share a pipeline.
	seedsPerTables = 25
	// seedsPerHotKey keeps hot keys rare, since such a seed takes thirty times as long.
	seedsPerHotKey = 64
	// hotRows is enough for a second instalment.
	hotRows = 1010
)

// longTier makes some stored values large enough for the value log.
var longTier = strings.Repeat("bronze", 50)

// tables is the scenario for joins and aggregates of tables, and for instalments.
type tables struct {
	*world
	model *tablesModel
	// rows holds what each output has now, by topic and key, and stored what the changelogs of the tables have.
	rows   map[string]map[string]string
	stored map[string]bool
	// pairs counts the results of the join of streams. It must end with shown times clicked, each once.
	pairs          map[string]bool
	shown, clicked int
}

// runTables changes rows through a spell of faults, and compares the results with the model's.
// Then it deletes every row, after which no store may have anything left.
func runTables(r *rig, seed uint64, trace tracer) *world {
	number := (seed + seedsPerTables - 1) / seedsPerTables
	model := &tablesModel{
		viewType: []string{"inner", "left"}[number%2], notedType: []string{"inner", "left", "outer"}[number%3],
		orders: map[string]*order{}, customers: map[string]*customer{}, notes: map[string]*int{},
	}
	// A table at the very end has all repartitions on its way read in time order.
	last := []string{"sizes", "o"}[number/2%2]
	file := fmt.Sprintf(settings+tablesPipeline, model.viewType, model.notedType, last)
	w := &tables{
		world: newWorld(r.load(file, number), r.disks, seed, trace, "exactly_once_v2", "exactly_once_v2", "exactly_once_alpha"),
		model: model, rows: map[string]map[string]string{}, stored: map[string]bool{}, pairs: map[string]bool{},
	}
	defer w.killAll()
	w.onOutput = w.output

	spell := 10*time.Second + w.upTo(w.settings.SessionTimeout)
	if seed%seedsPerHotKey == 0 {
		w.makeHotKeys(spell)
	}
	for range 25 {
		w.after(w.upTo(spell), w.changeRows)
	}
	w.suffer(spell)
	w.awaitResults("with the local state")
	w.stopAll()
	w.startAll(true)
	w.changeRows()
	w.awaitResults("from the changelogs alone")

	deleteAll(w, "customers", model.customers)
	deleteAll(w, "orders", model.orders)
	deleteAll(w, "notes", model.notes)
	w.awaitResults("with every row deleted")
	if !w.runFor(patience, func() bool { return len(w.stored) == 0 }) {
		w.failf("every row is deleted, and the stores still have %q", slices.Sorted(maps.Keys(w.stored)))
	}
	return w.world
}

func (w *tables) write(topic, key, value string) {
	record := &kgo.Record{Topic: topic, Key: []byte(key), Timestamp: time.UnixMilli(w.now.UnixMilli())}
	if value != "null" {
		record.Value = []byte(value)
	}
	record.Partition = w.broker.Place(record, partitioner.Murmur2)
	w.broker.Write(record)
}

// setRow deletes the row for nil.
func setRow[T any](w *tables, topic string, rows map[string]*T, key string, row *T) {
	rows[key] = row
	w.write(topic, key, asJSON(row))
}

func deleteAll[T any](w *tables, topic string, rows map[string]*T) {
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		setRow(w, topic, rows, key, nil)
	}
}

// usually returns nil one time in six.
func usually[T any](w *tables, value T) *T {
	if w.random.IntN(6) == 0 {
		return nil
	}
	return &value
}

func (w *tables) changeRows() {
	for range 1 + w.random.IntN(10) {
		orderKey, customerKey := "o"+strconv.Itoa(w.random.IntN(8)), "c"+strconv.Itoa(w.random.IntN(4))
		switch w.random.IntN(4) {
		case 0:
			setRow(w, "customers", w.model.customers, customerKey, usually(w, customer{pick(w.scheduler, "gold", "silver", longTier)}))
		case 1:
			setRow(w, "notes", w.model.notes, orderKey, usually(w, w.random.IntN(3)))
		default:
			setRow(w, "orders", w.model.orders, orderKey, usually(w, order{w.random.IntN(6), usually(w, customerKey)}))
		}
	}
}

// makeHotKeys gives one customer, and one key of the streams, more partners than fit in an instalment.
func (w *tables) makeHotKeys(spell time.Duration) {
	for ; w.shown < hotRows; w.shown++ {
		setRow(w, "orders", w.model.orders, "hot"+strconv.Itoa(w.shown), &order{1, new("c0")})
		w.write("shown", "k", strconv.Itoa(w.shown))
	}
	for range 3 {
		w.after(w.upTo(spell), func() {
			w.write("clicked", "k", strconv.Itoa(w.clicked))
			w.clicked++
		})
	}
}

func (w *tables) output(record *kgo.Record) {
	topic, key, value := record.Topic, string(record.Key), string(record.Value)
	switch {
	case topic == "pairs" && w.pairs[value]:
		w.failf("the pair %s came twice", value)
	case topic == "pairs":
		w.pairs[value] = true
	case strings.HasSuffix(topic, "-changelog") && topic != w.pipeline.Config.ChangelogTopic("pairs"):
		name := fmt.Sprintf("%s[%d] %s", topic, record.Partition, key)
		w.stored[name] = true
		if record.Value == nil {
			delete(w.stored, name)
		}
	case slices.Contains([]string{"open", "taken", "view", "noted", "revenue", "leaders", "sizes"}, topic):
		if w.rows[topic] == nil {
			w.rows[topic] = map[string]string{}
		}
		if record.Value == nil && w.rows[topic][key] == "" && topic != "open" {
			w.failf("%s has a tombstone for %s, which it does not have", topic, key)
		}
		w.rows[topic][key] = value
		if record.Value == nil {
			delete(w.rows[topic], key)
		}
	}
}

// difference describes the first result that is not as the model's, or is empty.
func (w *tables) difference() string {
	results := w.model.results()
	for _, topic := range slices.Sorted(maps.Keys(results)) {
		want, got := results[topic], w.rows[topic]
		for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got)))) {
			if want[key] != got[key] {
				return fmt.Sprintf("%s has %q under %s, want %q", topic, got[key], key, want[key])
			}
		}
	}
	if want := w.shown * w.clicked; len(w.pairs) != want {
		return fmt.Sprintf("there are %d pairs, want %d", len(w.pairs), want)
	}
	return ""
}

func (w *tables) awaitResults(how string) {
	if !w.runFor(patience, func() bool { return w.difference() == "" }) {
		w.failf("%s, %s", how, w.difference())
	}
}
