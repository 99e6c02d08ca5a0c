package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The model knows what the pipeline should give, and uses no code of the product.

const (
	partitions   = 3
	windowMillis = 2000
)

// countingPipeline takes the field that the node stamped makes its key.
const countingPipeline = `
topics: {in: {partitions: 3}, totals: {partitions: 2}}
sources: {in: {topic: in, value: json}}
processors:
  by-user: {from: in, plugin: rekey, config: {key: user}}
  totals: {from: by-user, plugin: aggregate, stores: [totals], config: {fields: {count: count, sum: sum(n)}}}
  windows: {from: in, plugin: aggregate, stores: [windows], config: {fields: {count: count, sum: sum(n)}, window: {size: 2s}, emit: final}}
  stamped: {from: in, plugin: rekey, config: {key: v%d}}
sinks:
  totals-out: {from: totals, topic: totals, value: json}
  windows-out: {from: windows, topic: windows, value: json}
  stamped-out: {from: stamped, topic: stamped, value: json}`

type tally struct{ Count, Sum int64 }

func (t tally) plus(n int64) tally { return tally{t.Count + 1, t.Sum + n} }

func (t tally) covers(other tally) bool { return t.Count >= other.Count && t.Sum >= other.Sum }

type window struct {
	key   string
	start int64
}

// place is where an input is.
type place struct {
	Partition int32
	Offset    int64
}

type countingModel struct {
	exactlyOnce bool
	failf       func(format string, args ...any)

	// What was written, and so is expected.
	inputs     [partitions]int64
	latest     [partitions]int64
	totals     map[string]tally
	windows    map[window]tally
	partitions map[window]int32

	// What has come.
	gotTotals  map[string]tally
	gotWindows map[window]tally
	gotStamps  map[place]int64
	lastStamp  [partitions]int64
	// cutovers holds, by partition and version, the first offset that the product says it got.
	cutovers [partitions]map[int64]int64
}

func newCountingModel(exactlyOnce bool, failf func(string, ...any)) *countingModel {
	m := &countingModel{
		exactlyOnce: exactlyOnce, failf: failf,
		totals: map[string]tally{}, windows: map[window]tally{}, partitions: map[window]int32{},
		gotTotals: map[string]tally{}, gotWindows: map[window]tally{}, gotStamps: map[place]int64{},
	}
	for i := range m.cutovers {
		m.cutovers[i] = map[int64]int64{}
	}
	return m
}

// input notes a record, and returns its value. Times must not fall within a partition.
func (m *countingModel) input(partition int32, key, user string, n, timestamp int64) []byte {
	w := window{key, timestamp - timestamp%windowMillis}
	m.totals[user], m.windows[w], m.partitions[w] = m.totals[user].plus(n), m.windows[w].plus(n), partition
	value := fmt.Appendf(nil, `{"partition":%d,"offset":%d,"user":%q,"n":%d`, partition, m.inputs[partition], user, n)
	for version := range versions {
		value = fmt.Appendf(value, `,"v%d":"%[1]d"`, version)
	}
	m.inputs[partition]++
	m.latest[partition] = timestamp
	return append(value, '}')
}

// output takes each committed record, and fails at the first that is wrong.
func (m *countingModel) output(record *kgo.Record) {
	var value struct {
		tally
		place
		Start int64 `json:"window_start"`
	}
	see, isResult := map[string]func(key string){
		"totals":  func(key string) { m.seeTotal(key, value.tally) },
		"windows": func(key string) { m.seeWindow(window{key, value.Start}, value.tally) },
		"stamped": func(key string) { m.seeStamp(value.place, key) },
	}[record.Topic]
	if !isResult {
		return
	}
	if err := json.Unmarshal(record.Value, &value); err != nil {
		m.failf("%s has %q: %v", record.Topic, record.Value, err)
	}
	see(string(record.Key))
}

func (m *countingModel) seeTotal(user string, got tally) {
	if last := m.gotTotals[user]; m.exactlyOnce && (got.Count != last.Count+1 || !m.totals[user].covers(got)) {
		m.failf("the total of %s went from %v to %v, with %v written", user, last, got, m.totals[user])
	}
	m.gotTotals[user] = got
}

func (m *countingModel) seeWindow(w window, got tally) {
	last, repeated := m.gotWindows[w]
	if m.exactlyOnce && (repeated || got != m.windows[w]) {
		m.failf("the window %v gave %v after %v, and should give %v once", w, got, last, m.windows[w])
	}
	if !last.covers(m.windows[w]) {
		m.gotWindows[w] = got
	}
}

func (m *countingModel) seeStamp(at place, key string) {
	version, err := strconv.ParseInt(key, 10, 64)
	_, repeated := m.gotStamps[at]
	if err != nil || m.exactlyOnce && (repeated || version < m.lastStamp[at.Partition]) {
		m.failf("the input %v came out under version %q, after version %d; a repeat: %v", at, key, m.lastStamp[at.Partition], repeated)
	}
	m.gotStamps[at], m.lastStamp[at.Partition] = version, version
}

func (m *countingModel) noteCutover(partition int32, version, offset int64) {
	if earlier, known := m.cutovers[partition][version]; m.exactlyOnce && known && earlier != offset {
		m.failf("version %d took over partition %d at offset %d, and again at %d", version, partition, earlier, offset)
	}
	m.cutovers[partition][version] = offset
}

// missing names a result that should have come by now, if there is one.
func (m *countingModel) missing() string {
	for partition, count := range m.inputs {
		for offset := range count {
			if _, came := m.gotStamps[place{int32(partition), offset}]; !came {
				return fmt.Sprintf("the input at offset %d of partition %d never came out", offset, partition)
			}
		}
	}
	for _, user := range slices.Sorted(maps.Keys(m.totals)) {
		if got, want := m.gotTotals[user], m.totals[user]; !got.covers(want) {
			return fmt.Sprintf("the total of %s is %v, and should be %v", user, got, want)
		}
	}
	var first string
	for w, want := range m.windows {
		if closed := w.start+windowMillis <= m.latest[m.partitions[w]]; closed && !m.gotWindows[w].covers(want) {
			if text := fmt.Sprintf("the window %v gave %v, and should give %v", w, m.gotWindows[w], want); first == "" || text < first {
				first = text
			}
		}
	}
	return first
}

// checkCutovers compares where each version says that it took over with what it wrote.
func (m *countingModel) checkCutovers() {
	for partition, count := range m.inputs {
		for offset := int64(0); m.exactlyOnce && offset < count; offset++ {
			got := m.gotStamps[place{int32(partition), offset}]
			for version := range int64(versions) {
				if first, known := m.cutovers[partition][version]; known && (offset >= first) != (got >= version) {
					m.failf("version %d took over partition %d at offset %d, but offset %d came out under version %d", version, partition, first, offset, got)
				}
			}
		}
	}
}
