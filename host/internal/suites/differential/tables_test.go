//go:build ci

package differential

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/driver"
)

var (
	graphs     = flag.Int("graphs", 60, "random graphs of table operators, for each comparison")
	firstGraph = flag.Int("first-graph", 0, "the seed of the first")
)

func randomGraphs(fits func(graph, step) bool) (all []graph) {
	for i := range *graphs {
		all = append(all, randomGraph(uint64(*firstGraph+i), fits))
	}
	return all
}

func TestTablesAgainstSQLite(t *testing.T) {
	all := randomGraphs(func(graph, step) bool { return true })
	compareTables(t, "SQLite", all, func(i int) []string {
		return terminated(output(t, all[i].script(), "sqlite3", "-bail"), "\n")
	})
}

func TestTablesAgainstKafkaStreams(t *testing.T) {
	all := randomGraphs(func(g graph, s step) bool {
		joinsByKey := s.hasTwoInputs() && !strings.HasPrefix(s.name, "foreign")
		return !s.onlyHere && (!joinsByKey || g.sourcesOf(g.steps[s.left])&g.sourcesOf(g.steps[s.right]) == 0)
	})
	var lines []string
	for _, g := range append(all, twoPaths) {
		lines = append(lines, g.String())
	}
	answers := java(t, "Tables.java", lines)
	compareTables(t, "Kafka Streams", all, func(i int) []string { return terminated(answers[i], ",") })

	t.Run("on purpose/a change that reaches both sides of a join counts once", func(t *testing.T) {
		sums := func(rows []string) string {
			return fmt.Sprint(slices.DeleteFunc(slices.Sorted(slices.Values(rows)), func(row string) bool { return !strings.Contains(row, "t3") }))
		}
		here, there := sums(newOurs(t).runGraph(t, twoPaths)), sums(terminated(answers[len(all)], ","))
		if here != "[0 t3 2 1 7]" || there != "[0 t3 2 2 14]" {
			t.Errorf("here: %s\nKafka Streams: %s", here, there)
		}
	})
}

// twoPaths joins a table of one row with a table that is made from it, and counts the result.
var twoPaths = graph{
	steps:      []step{{tableOfSource, 0, 0}, {named("swap"), 0, 0}, {named("inner"), 0, 1}, {named("sums"), 2, 0}},
	partitions: [sources]int{1, 1, 1},
	rounds:     [][]change{{{a: "1", b: "2"}}},
}

func named(name string) operator {
	return operators[slices.IndexFunc(operators, func(o operator) bool { return o.name == name })]
}

// compareTables requires each graph to give the rows that theirs returns for it.
func compareTables(t *testing.T, reference string, all []graph, theirs func(int) []string) {
	w, rows := newOurs(t), 0
	for i, g := range all {
		t.Run(fmt.Sprint("seed ", *firstGraph+i), func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Logf("pipeline:\n%s\ninput: %s", g.pipeline(), g)
				}
			}()
			here, there := w.runGraph(t, g), theirs(i)
			for table := range g.steps {
				if !g.hasSink(table) {
					there = slices.DeleteFunc(there, func(row string) bool { return strings.Fields(row)[1] == fmt.Sprint("t", table) })
				}
			}
			rows += len(there)
			only := func(these, others []string) []string {
				return slices.DeleteFunc(slices.Sorted(slices.Values(these)), func(row string) bool { return slices.Contains(others, row) })
			}
			if extra, missing := only(here, there), only(there, here); len(extra)+len(missing) > 0 {
				t.Errorf("as ROUND TABLE KEY A B, only here: %q\nonly in %s: %q", extra, reference, missing)
			}
		})
	}
	t.Logf("%d graphs, %d rows", len(all), rows)
}

// runGraph gives each round to the pipeline as a backlog, and returns the rows that its outputs then hold.
func (w *ours) runGraph(t *testing.T, g graph) (rows []string) {
	cfg, err := config.Parse("pipeline.yaml", []byte(g.pipeline()), nil)
	check(t, err)
	pipeline, err := app.Load(t.Context(), cfg, quiet)
	check(t, err)
	defer func() { check(t, pipeline.Close()) }()
	d, err := driver.New(t.Context(), pipeline, w.db, time.Hour.Milliseconds())
	check(t, err)
	defer func() { check(t, d.Close()) }()

	for key := range 6 {
		check(t, d.Write(&kgo.Record{Topic: "doubles", Partition: -1, Key: fmt.Append(nil, key), Value: fmt.Append(nil, 2*key)}))
	}
	for round, changes := range g.rounds {
		if round == 3 {
			check(t, d.Restart(t.Context()))
		}
		for _, c := range changes {
			record := &kgo.Record{Topic: fmt.Sprint("in", c.source), Partition: -1, Key: fmt.Append(nil, c.key), Timestamp: time.UnixMilli(int64(c.time))}
			if !c.deleted {
				record.Value = fmt.Appendf(nil, `{"a":%s,"b":%s}`, c.a, c.b)
			}
			check(t, d.Write(record))
		}
		check(t, d.Drain(t.Context()))
		// Each step that merges its updates may hold the last of them for a second.
		for _, s := range g.steps {
			if s.name == "merged-sums" {
				d.Advance(time.Second)
				check(t, d.Drain(t.Context()))
			}
		}
		for i := range g.steps {
			rows = append(rows, tableRows(t, fmt.Sprintf("%d t%d", round, i), d.Records(fmt.Sprint("t", i)))...)
		}
	}
	return rows
}

func tableRows(t *testing.T, prefix string, records []*kgo.Record) (rows []string) {
	latest := map[string][]byte{}
	for _, record := range records {
		latest[string(record.Key)] = record.Value
	}
	for key, value := range latest {
		if value != nil {
			var row struct{ A, B json.RawMessage }
			check(t, json.Unmarshal(value, &row))
			rows = append(rows, strings.Join([]string{prefix, key, string(row.A), string(row.B)}, " "))
		}
	}
	return rows
}
