package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// The model takes a whole input at once, as SQL would. It uses no code of the product.

// row is a record of the model. Its value has the numbers n and c, somewhere.
type row struct {
	key        string
	time, n, c int64
}

func (r row) String() string { return fmt.Sprintf("%s n=%d c=%d @%d", r.key, r.n, r.c, r.time) }

// job is a random pipeline, with its input and what that should give.
type job struct {
	random     *rand.Rand
	sources    []string
	processors []string
	// inputs is by topic, in the order of writing.
	inputs map[string][]row

	// last names the last node so far, and n and c are where its values have those.
	last, n, c string
	rows       []row
	// modelled says that rows is known: it is not for a disordered input, or for dedupe among equal times.
	modelled bool
	// live writes each record at its own time. Otherwise all are there at the start.
	live, disordered bool
}

const (
	jobMillis = 20_000
	jobKeys   = 5
)

func choose[T any](j *job, choices ...T) T { return choices[j.random.IntN(len(choices))] }

// newJob returns one whose input begins at start.
func newJob(number uint64, start int64) *job {
	j := &job{random: rand.New(rand.NewPCG(number, 1)), inputs: map[string][]row{}, n: "n", c: "c"}
	j.live = choose(j, true, false)
	j.disordered = !j.live && choose(j, true, false)
	j.modelled, j.last, j.rows = !j.disordered, "in", j.source("in", start, 150)

	steps := []func(){j.window, j.window, j.window, j.dedupe, func() { j.join(start) }, func() { j.lookUp(start) }}
	j.random.Shuffle(len(steps), func(a, b int) { steps[a], steps[b] = steps[b], steps[a] })
	steps = steps[:1+j.random.IntN(3)]
	sure := j.random.IntN(len(steps))
	for i, step := range steps {
		if i == sure || choose(j, true, false) {
			j.last, j.rows = j.rekey(j.last, j.c, j.rows, i == sure)
		}
		step()
	}
	return j
}

func (j *job) file() string {
	topics := make([]string, len(j.sources))
	sources := make([]string, len(j.sources))
	for i, name := range j.sources {
		topics[i], sources[i] = name+": {partitions: 3}", fmt.Sprintf("%s: {topic: %[1]s, value: json}", name)
	}
	return fmt.Sprintf("%stopics: {%s}\nsources: {%s}\nprocessors:\n  %s\nsinks: {out: {from: %s, topic: out, value: json}}\n",
		settings, strings.Join(topics, ", "), strings.Join(sources, ", "), strings.Join(j.processors, "\n  "), j.last)
}

// source makes an input whose keys each stop at some time, so that partitions fall quiet. Many times are equal.
func (j *job) source(name string, start int64, count int) (rows []row) {
	var ends [jobKeys]int64
	for key := range ends {
		ends[key] = choose[int64](j, jobMillis, jobMillis, jobMillis, jobMillis/2, 0)
	}
	ends[0] = jobMillis
	for i := range count {
		key, elapsed := j.random.IntN(jobKeys), int64(i)*jobMillis/int64(count)
		if name != "table" {
			elapsed -= elapsed % 250
		}
		if elapsed >= ends[key] {
			continue
		}
		if j.disordered && j.random.IntN(4) == 0 {
			elapsed = max(0, elapsed-j.random.Int64N(4000))
		}
		rows = append(rows, row{strconv.Itoa(key), start + elapsed, 1 + j.random.Int64N(1000), j.random.Int64N(jobKeys)})
	}
	j.sources, j.inputs[name] = append(j.sources, name), rows
	return rows
}

func (j *job) add(from, format string, args ...any) string {
	name := fmt.Sprint("p", len(j.processors))
	j.processors = append(j.processors, fmt.Sprintf("%s: {from: %s, %s}", name, from, strings.ReplaceAll(fmt.Sprintf(format, args...), "STORE", name)))
	return name
}

// rekey sometimes uses jq, of which the host does not know that it keeps timestamps.
func (j *job) rekey(from, path string, rows []row, builtin bool) (string, []row) {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].key = strconv.FormatInt(rows[i].c, 10)
	}
	if !builtin && j.random.IntN(4) == 0 {
		return j.add(from, `plugin: jq, config: {record: true, program: ".key = .value.%s"}`, path), rows
	}
	return j.add(from, "plugin: rekey, config: {key: %s}", path), rows
}

func byKey(rows []row) [][]row {
	groups := map[string][]row{}
	for _, r := range slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return cmp.Compare(a.time, b.time) }) {
		groups[r.key] = append(groups[r.key], r)
	}
	return slices.Collect(maps.Values(groups))
}

func (j *job) window() {
	size, kind := choose[int64](j, 500, 1000, 3000), choose(j, "tumbling", "hopping", "session", "sliding")
	// spans lists the first and last time of each window that a key's records, in order, may have.
	var spans func(rows []row) [][2]int64
	grid := func(advance int64) func([]row) [][2]int64 {
		return func(rows []row) (spans [][2]int64) {
			for start := rows[0].time/advance*advance - size; start <= rows[len(rows)-1].time; start += advance {
				spans = append(spans, [2]int64{start, start + size - 1})
			}
			return spans
		}
	}
	window := fmt.Sprintf("size: %dms", size)
	switch kind {
	case "tumbling":
		spans = grid(size)
	case "hopping":
		window, spans = fmt.Sprintf("%s, advance: %dms", window, size/2), grid(size/2)
	case "session":
		gap := size / 2
		window = fmt.Sprintf("gap: %dms", gap)
		spans = func(rows []row) (spans [][2]int64) {
			for i, r := range rows {
				if i == 0 || r.time-rows[i-1].time > gap {
					spans = append(spans, [2]int64{r.time, r.time})
				}
				spans[len(spans)-1][1] = r.time
			}
			return spans
		}
	case "sliding":
		window += ", sliding: true"
		spans = func(rows []row) (spans [][2]int64) {
			for _, r := range rows {
				spans = append(spans, [2]int64{r.time - size, r.time}, [2]int64{r.time + 1, r.time + 1 + size})
			}
			slices.SortFunc(spans, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
			return slices.Compact(spans)
		}
	}
	j.last = j.add(j.last, "plugin: aggregate, stores: [STORE], config: {emit: final, window: {%s, grace: %s}, fields: {n: sum(%s), c: count}}", window, choose(j, "0", "0", "700ms"), j.n)

	var results []row
	for _, rows := range byKey(j.rows) {
		for _, span := range spans(rows) {
			total := row{key: rows[0].key}
			for _, r := range rows {
				if span[0] <= r.time && r.time <= span[1] {
					total.time, total.n, total.c = r.time, total.n+r.n, total.c+1
				}
			}
			if total.c > 0 {
				results = append(results, total)
			}
		}
	}
	j.rows, j.n, j.c = results, "n", "c"
}

func (j *job) dedupe() {
	j.last, j.modelled = j.add(j.last, "plugin: dedupe, stores: [STORE], config: {within: 600ms}"), false
}

// side returns a second input, read directly or behind a repartition.
func (j *job) side(name string, start int64) (string, []row) {
	rows := j.source(name, start, 60)
	if choose(j, true, false) {
		return j.rekey(name, "c", rows, false)
	}
	return name, rows
}

func (j *job) join(start int64) {
	other, rights := j.side("other", start)
	before, after, kind := choose[int64](j, 0, 500), choose[int64](j, 250, 1500), choose(j, "inner", "left")
	j.last = j.add("["+j.last+", "+other+"]", "plugin: join, stores: [STORE], config: {left: %s, right: %s, type: %s, before: %dms, after: %dms}", j.last, other, kind, before, after)

	var results []row
	for _, left := range j.rows {
		matches := 0
		for _, right := range rights {
			if right.key == left.key && left.time-before <= right.time && right.time <= left.time+after {
				matches++
				results = append(results, row{left.key, max(left.time, right.time), left.n, left.c})
			}
		}
		if matches == 0 && kind == "left" {
			results = append(results, left)
		}
	}
	j.rows, j.n, j.c = results, "left."+j.n, "left."+j.c
}

func (j *job) lookUp(start int64) {
	from, table := "in", j.inputs["in"]
	// Otherwise the stream looks itself up, and so a task reads what it has written.
	lastIsRekey := len(j.processors) > 0 && strings.Contains(j.processors[len(j.processors)-1], "key")
	if !lastIsRekey || choose(j, true, true, false) {
		from, table = j.side("table", start)
	}
	store := j.add(from, "plugin: table, stores: [STORE]")
	j.last = j.add(j.last, "plugin: lookup, stores: [%s], config: {into: row, missing: drop}", store)

	var results []row
	for _, r := range j.rows {
		r.n = 0
		for _, change := range table {
			if change.key == r.key && change.time <= r.time {
				r.n = change.n
			}
		}
		if r.n != 0 {
			results = append(results, r)
		}
	}
	j.rows, j.n = results, "row.n"
}
