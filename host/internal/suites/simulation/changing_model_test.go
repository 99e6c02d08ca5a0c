package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The model knows which designs went live, and uses no code of the product. Each aggregate
// sums the records' ids, so the difference between two results names the record that was added.

// million is what the migration adds to a count.
const million = 1_000_000

type input struct {
	partition        int32
	key, user, group string
	time             int64
}

// storeAt names one version of an aggregate's store.
type storeAt struct {
	name    string
	version int
}

// entry is the last result of an aggregate for one key.
type entry struct {
	tally
	version int
}

type changingModel struct {
	exactlyOnce bool
	failf       func(format string, args ...any)
	live        []design

	// inputs is by id, less one.
	inputs  []input
	windows map[window]tally
	// closedBy is a time at which every key had a record in every partition.
	closedBy int64

	// entered lists the ids that went into an aggregate, in order. Entries is by aggregate and key.
	entered map[storeAt][]int64
	entries map[[2]string]entry
	// counted holds, by aggregate and id, the version under which a record was added.
	counted    map[string]map[int64]int
	gotWindows map[window]tally
	// hasTotals says that their store has had an entry.
	hasTotals bool
}

func newChangingModel(first design, exactlyOnce bool, failf func(string, ...any)) *changingModel {
	return &changingModel{
		exactlyOnce: exactlyOnce, failf: failf, live: []design{first}, windows: map[window]tally{}, gotWindows: map[window]tally{},
		entered: map[storeAt][]int64{}, entries: map[[2]string]entry{}, counted: map[string]map[int64]int{"totals": {}, "branch": {}, "beside": {}},
	}
}

func (m *changingModel) deploy(d design) {
	before := m.live[len(m.live)-1]
	if d.spoils || d.version < before.version {
		m.failf("%+v went live after %+v", d, before)
	}
	// A rollback can bring back a dropped store that had committed nothing. At least once, records may have been seen
	// to enter it all the same, and were then processed again without it.
	if !m.exactlyOnce && before.branch == 0 {
		delete(m.entered, storeAt{"branch", d.branch})
	}
	if !m.exactlyOnce && before.beside == 0 {
		delete(m.entered, storeAt{"beside", d.beside})
	}
	m.live = append(m.live, d)
}

// input notes a record, and returns its value.
func (m *changingModel) input(e input) []byte {
	m.inputs = append(m.inputs, e)
	id, w := int64(len(m.inputs)), window{e.key, e.time - e.time%windowMillis}
	if m.live[0].timed {
		w.key = e.user
	}
	m.windows[w] = m.windows[w].plus(id)
	value := fmt.Appendf(nil, `{"id":%d,"user":%q,"group":%q`, id, e.user, e.group)
	for stamp := range int64(stamps) {
		value = fmt.Appendf(value, `,"t%d":%d`, stamp, e.time+stamp)
	}
	return append(value, '}')
}

func (m *changingModel) keyOf(aggregate string, id int64) string {
	if aggregate == "branch" {
		return m.inputs[id-1].group
	}
	return m.inputs[id-1].user
}

// output takes each committed record, and fails at the first that is wrong.
func (m *changingModel) output(record *kgo.Record) {
	m.hasTotals = m.hasTotals || record.Topic == "a-totals-changelog"
	cut := strings.LastIndexByte(record.Topic, '-')
	version, err := strconv.Atoi(record.Topic[cut+1:])
	if err != nil {
		return
	}
	var value struct {
		ID, N, Sum int64
		Start      int64 `json:"window_start"`
	}
	if err := json.Unmarshal(record.Value, &value); err != nil {
		m.failf("%s has %q: %v", record.Topic, record.Value, err)
	}
	key, got := string(record.Key), tally{value.N, value.Sum}
	switch name, enters := strings.CutSuffix(record.Topic[:cut], "-in"); {
	case name == "windows":
		m.seeWindow(window{key, value.Start}, got)
	case name == "below":
		above := int(record.Timestamp.UnixMilli() % stamps)
		// At least once, an instance that has lost its task may still write what it had in hand.
		if m.exactlyOnce && !slices.ContainsFunc(m.live, func(d design) bool { return d.above%stamps == above && d.below == version }) {
			m.failf("record %d met version %d above and %d below, and no deployment had both", value.ID, above, version)
		}
	case !enters:
		m.seeResult(storeAt{name, version}, key, got)
	default:
		at := storeAt{name, version}
		m.entered[at] = append(m.entered[at], value.ID)
	}
}

func (m *changingModel) seeWindow(w window, got tally) {
	last, repeated := m.gotWindows[w]
	if m.exactlyOnce && (repeated || got != m.windows[w]) {
		m.failf("the window %v gave %v after %v, and should give %v once", w, got, last, m.windows[w])
	}
	if !last.covers(m.windows[w]) {
		m.gotWindows[w] = got
	}
}

// empties reports whether a store begins anew at that version.
func (m *changingModel) empties(at storeAt) bool {
	return at.name != "totals" || at.version == 1 || slices.ContainsFunc(m.live, func(d design) bool { return d.version == at.version && d.empties })
}

func (m *changingModel) seeResult(at storeAt, key string, got tally) {
	name := [2]string{at.name, key}
	last := m.entries[name]
	if !m.exactlyOnce {
		if got.Count/million > int64(at.version-m.lastEmptied(at)) {
			m.failf("%s of %s is %v at version %d, so it was migrated too often", at.name, key, got, at.version)
		}
		if at.version >= last.version {
			m.entries[name] = entry{got, at.version}
		}
		return
	}
	before := last.tally
	for version := last.version + 1; version <= at.version; version++ {
		if m.empties(storeAt{at.name, version}) {
			before = tally{}
		} else if before.Count > 0 {
			before.Count += million
		}
	}
	id := got.Sum - before.Sum
	if at.version < last.version || got.Count != before.Count+1 || id < 1 || id > int64(len(m.inputs)) || m.keyOf(at.name, id) != key || m.counted[at.name][id] != 0 {
		m.failf("%s of %s went from %v at version %d to %v at version %d", at.name, key, last.tally, last.version, got, at.version)
	}
	m.entries[name], m.counted[at.name][id] = entry{got, at.version}, at.version
}

func (m *changingModel) lastEmptied(at storeAt) int {
	for !m.empties(at) {
		at.version--
	}
	return at.version
}

// missing names a result that should have come by now, if there is one.
func (m *changingModel) missing() string {
	var texts []string
	lacks := func(format string, args ...any) { texts = append(texts, fmt.Sprintf(format, args...)) }
	// earliest holds, by aggregate and id, the lowest version that a record went into.
	earliest := map[string]map[int64]int{"totals": {}, "branch": {}, "beside": {}}
	for at, ids := range m.entered {
		for _, id := range ids {
			if version, found := earliest[at.name][id]; !found || at.version < version {
				earliest[at.name][id] = at.version
			}
			if m.exactlyOnce && m.counted[at.name][id] != at.version {
				lacks("record %d went into version %d of %s, and was not counted there", id, at.version, at.name)
			}
		}
	}
	if len(earliest["totals"]) < len(m.inputs) {
		lacks("only %d of %d records came out", len(earliest["totals"]), len(m.inputs))
	}
	if !m.exactlyOnce {
		m.checkAtLeast(earliest, lacks)
	}
	for w, want := range m.windows {
		// Nothing follows the last record of this key, so its window may stay open.
		if w.start+windowMillis <= m.closedBy && w.key != "poison" && !m.gotWindows[w].covers(want) {
			lacks("the window %v gave %v, and should give %v", w, m.gotWindows[w], want)
		}
	}
	if texts == nil {
		return ""
	}
	return slices.Min(texts)
}

// checkAtLeast requires of each live store every record that came since it was last emptied.
func (m *changingModel) checkAtLeast(earliest map[string]map[int64]int, lacks func(string, ...any)) {
	d := m.live[len(m.live)-1]
	for _, at := range []storeAt{{"totals", d.version}, {"branch", d.branch}, {"beside", d.beside}} {
		wanted, since := map[string]tally{}, m.lastEmptied(at)
		for id, version := range earliest[at.name] {
			if key := m.keyOf(at.name, id); at.version > 0 && version >= since && version <= at.version {
				wanted[key] = wanted[key].plus(id)
			}
		}
		for key, want := range wanted {
			got := m.entries[[2]string{at.name, key}]
			if got.Count %= million; !got.covers(want) {
				lacks("%s of %s is %v, and should be %v", at.name, key, got.tally, want)
			}
		}
	}
}

// checkGaps requires that a store which was added has missed no record between its first and its last.
func (m *changingModel) checkGaps() {
	if !m.exactlyOnce {
		return
	}
	// The branch takes each partition in the order of the input, and the store beside the totals each user in theirs.
	streams := map[string][]int64{}
	for i, e := range m.inputs {
		streams["branch "+e.key] = append(streams["branch "+e.key], int64(i+1))
	}
	for version := 1; version <= m.live[len(m.live)-1].version; version++ {
		for _, id := range m.entered[storeAt{"totals", version}] {
			streams["beside "+m.inputs[id-1].user] = append(streams["beside "+m.inputs[id-1].user], id)
		}
	}
	var gaps []string
	for stream, ids := range streams {
		name, _, _ := strings.Cut(stream, " ")
		ended, last := map[int]bool{}, 0
		for _, id := range ids {
			version := m.counted[name][id]
			if version != last && version != 0 && ended[version] {
				gaps = append(gaps, fmt.Sprintf("version %d of %s missed the record before %d", version, stream, id))
			}
			ended[last], last = true, version
		}
	}
	if gaps != nil {
		m.failf("%s", slices.Min(gaps))
	}
}
