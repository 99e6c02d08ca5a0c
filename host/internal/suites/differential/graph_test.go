//go:build ci

package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// operator makes a table of one or two others. Every row has a key, and the fields a and b, which
// are small numbers or null. So any operator can follow any other, and a can be a foreign key.
type operator struct {
	name string
	// processors are chained, and the first reads LEFT, or LEFT and RIGHT. Sql selects k, a and b from those.
	processors []string
	sql        string
	// onlyHere says that Kafka Streams has no such operator. Tables.java has the others.
	onlyHere bool
}

func (o operator) hasTwoInputs() bool { return strings.Contains(o.sql, "RIGHT") }

// readsSource reports whether LEFT is a source: a log of changes with the columns n, k, a, b, time and deleted.
func (o operator) readsSource() bool { return strings.Contains(o.sql, "deleted") }

func jq(program string) string { return fmt.Sprintf("plugin: jq, config: {program: '%s'}", program) }

func stateful(plugin, config string) string {
	return fmt.Sprintf("plugin: %s, stores: [STORE], config: {%s}", plugin, config)
}

const rekey = "plugin: rekey, config: {key: a}"

var tableOfSource = operator{
	name: "table", processors: []string{stateful("table", "")},
	sql: "SELECT k, a, b FROM LEFT WHERE n IN (SELECT max(n) FROM LEFT GROUP BY k) AND NOT deleted",
}

var operators = slices.Concat(joins(), aggregates(), []operator{
	{name: "even", processors: []string{jq("select(.b != null and .b % 2 == 0)")}, sql: "SELECT * FROM LEFT WHERE b % 2 = 0"},
	{name: "small", processors: []string{jq("select(.a == null or .a < 6)")}, sql: "SELECT * FROM LEFT WHERE a IS NULL OR a < 6"},
	{name: "swap", processors: []string{jq("{a: (if .b then .b % 8 else null end), b: .a}")}, sql: "SELECT k, b % 8 a, a b FROM LEFT"},
	{
		name: "shift", onlyHere: true,
		processors: []string{
			"plugin: jq, config: {record: true, program: 'select(.value.b != 3) | .key = (.key | tonumber) + 1'}", stateful("table", ""),
		},
		sql: "SELECT k + 1 k, a, b FROM LEFT WHERE b IS NOT 3",
	},
	{
		name: "shift-by-field", onlyHere: true,
		processors: []string{
			"plugin: jq, config: {record: true, program: '.value.next = (.key | tonumber) + 1'}",
			"plugin: rekey, config: {key: next}", jq("select(.b != 3)"), stateful("table", ""),
		},
		sql: "SELECT k + 1 k, a, b FROM LEFT WHERE b IS NOT 3",
	},
	{
		name: "union", onlyHere: true, processors: []string{rekey, stateful("aggregate", "fields: {a: count, b: max(b)}")},
		sql: "SELECT a k, count(*) a, max(b) b FROM (SELECT * FROM LEFT UNION ALL SELECT * FROM RIGHT) WHERE a NOT NULL GROUP BY 1",
	},
	{
		name: "best", onlyHere: true,
		processors: []string{
			rekey, stateful("aggregate", "fields: {a: 'arg_min(0 - b, b + 1)', all: 'collect(distinct b, 2)'}"), jq("{a, b: (.all | add)}"),
		},
		sql: "SELECT a k, max(b) + 1 a, sum(DISTINCT b) FILTER (WHERE place <= 2) b FROM (SELECT *, " +
			"dense_rank() OVER (PARTITION BY a ORDER BY b NULLS LAST) place FROM LEFT) WHERE a NOT NULL GROUP BY 1",
	},
	{
		name: "look-up", onlyHere: true,
		processors: []string{"plugin: lookup, globals: [doubles], config: {key: a, into: found, missing: drop}", jq("{a, b: .found}")},
		sql:        "SELECT k, a, 2 * a b FROM LEFT WHERE a < 6",
	},
	{
		name: "top", onlyHere: true,
		processors: []string{jq("select(.b != null)"), rekey, stateful("top", "by: b, n: 2"), jq("{a: .[-1].b, b: (map(.b) | add)}")},
		sql: "SELECT a k, min(b) a, sum(b) b FROM (SELECT *, row_number() OVER (PARTITION BY a ORDER BY b DESC) place " +
			"FROM LEFT WHERE a NOT NULL AND b NOT NULL) WHERE place <= 2 GROUP BY 1",
	},
	{
		name: "fan-out", onlyHere: true,
		processors: []string{jq(".a = range((.b // 0) % 4)"), rekey, jq("select(.b != 7)"), stateful("aggregate", "fields: {a: min(b), b: count}")},
		sql:        "SELECT value k, min(b) a, count(*) b FROM LEFT, generate_series(0, 2) WHERE value < b % 4 AND b != 7 GROUP BY 1",
	},
	{
		name: "windows", onlyHere: true,
		processors: []string{
			stateful("aggregate", "fields: {a: count, b: max(b)}, window: {size: 40ms, advance: 20ms, grace: 1h}"),
			rekey, stateful("aggregate", "fields: {a: min(b), b: count}"),
		},
		sql: "SELECT a k, min(b) a, count(*) b FROM (SELECT count(*) a, max(b) b FROM LEFT, generate_series(0, 1) " +
			"WHERE NOT deleted GROUP BY k, time / 20 - value) GROUP BY 1",
	},
})

func joins() (all []operator) {
	// b shows which sides there were.
	merge := jq("{a: (.right.a // .left.a), b: ((if .left then 1 + (.left.b // 0) else 0 end) + (if .right then 2 + 2 * (.right.b // 0) else 0 end))}")
	for _, join := range [][4]string{
		{"inner", "type: inner", "JOIN", "k"}, {"left", "type: left", "LEFT JOIN", "k"}, {"outer", "type: outer", "FULL JOIN", "k"},
		{"foreign-inner", "foreign_key: a", "JOIN", "a"}, {"foreign-left", "foreign_key: a, type: left", "LEFT JOIN", "a"},
	} {
		all = append(all, operator{
			name: join[0], processors: []string{stateful("join", "left: LEFT, right: RIGHT, "+join[1]), merge},
			sql: fmt.Sprintf("SELECT coalesce(l.k, r.k) k, coalesce(r.a, l.a) a, iif(l.k NOT NULL, 1 + coalesce(l.b, 0), 0) + "+
				"iif(r.k NOT NULL, 2 + 2 * coalesce(r.b, 0), 0) b FROM LEFT l %s RIGHT r ON l.%s = r.k", strings.ToLower(join[2]), join[3]),
		})
	}
	return all
}

func aggregates() (all []operator) {
	for _, fields := range [][4]string{
		{"sums", "fields: {a: count, b: sum(b)}", "count(*) a, sum(b) b"},
		{"extremes", "fields: {a: min(b), b: max(b)}", "min(b) a, max(b) b"},
		{"distinct", "fields: {a: count(distinct b), b: count where b > 5}", "count(DISTINCT b) a, count(*) FILTER (WHERE b > 5) b"},
		{"merged-sums", "fields: {a: count, b: sum(b)}, emit: {every: 1s}", "count(*) a, sum(b) b"},
	} {
		all = append(all, operator{
			name: fields[0], processors: []string{rekey, stateful("aggregate", fields[1])},
			sql: "SELECT a k, " + fields[2] + " FROM LEFT WHERE a NOT NULL GROUP BY 1",
		})
	}
	return append(all, operator{
		name: "sums-by-key", processors: []string{stateful("aggregate", "fields: {a: sum(b), b: sum(a)}")},
		sql: "SELECT k, b a, a b FROM LEFT",
	})
}

const sources = 3

// step is an operator in a graph. Its inputs are the numbers of earlier steps, or that of a source.
type step struct {
	operator
	left, right int
}

func (s step) inputs() *strings.Replacer {
	if s.readsSource() {
		return strings.NewReplacer("LEFT", fmt.Sprint("in", s.left))
	}
	return strings.NewReplacer("LEFT", fmt.Sprint("t", s.left), "RIGHT", fmt.Sprint("t", s.right))
}

// sourcesOf returns the sources that a step's table is made from, as a bit for each.
func (g graph) sourcesOf(s step) int {
	switch {
	case s.readsSource():
		return 1 << s.left
	case s.hasTwoInputs():
		return g.sourcesOf(g.steps[s.left]) | g.sourcesOf(g.steps[s.right])
	}
	return g.sourcesOf(g.steps[s.left])
}

// change sets or deletes a row of a source. A and B may be null.
type change struct {
	source, key, time int
	a, b              string
	deleted           bool
}

// graph is a pipeline and its input. Step N makes the table tN, and those with a sink are compared after each round.
type graph struct {
	steps []step
	// sinksOnlyAtEnds leaves out the sinks of tables that a step reads. A sink changes what the host must remember.
	sinksOnlyAtEnds bool
	partitions      [sources]int
	rounds          [][]change
}

// randomGraph has only steps that fit.
func randomGraph(seed uint64, fits func(graph, step) bool) (g graph) {
	random := rand.New(rand.NewPCG(seed, 0))
	g.sinksOnlyAtEnds = seed%2 == 1
	for source := range sources {
		g.steps, g.partitions[source] = append(g.steps, step{operator: tableOfSource, left: source}), 1+random.IntN(4)
	}
	for size := sources + 2 + random.IntN(6); len(g.steps) < size; {
		// Chains are likelier if one input is a recent table. The other often shares an ancestor with it.
		count := len(g.steps)
		s := step{operators[random.IntN(len(operators))], count - 1 - random.IntN(3), 0}
		s.right = (s.left + 1 + random.IntN(count-1)) % count
		if s.readsSource() {
			s.left = random.IntN(sources)
		} else if s.hasTwoInputs() && random.IntN(2) == 0 {
			s.left, s.right = s.right, s.left
		}
		if fits(g, s) {
			g.steps = append(g.steps, s)
		}
	}

	orNull := func(bound int) string {
		if random.IntN(10) == 0 {
			return null
		}
		return fmt.Sprint(random.IntN(bound))
	}
	now := 1000
	for _, size := range []int{40, 1, 3, 40, 10} {
		round := make([]change, size)
		for i := range round {
			now += random.IntN(3)
			time := now - random.IntN(4)/3*random.IntN(50)
			round[i] = change{random.IntN(sources), random.IntN(8), time, orNull(9), orNull(12), random.IntN(5) == 0}
		}
		g.rounds = append(g.rounds, round)
	}
	return g
}

func (g graph) hasSink(table int) bool {
	return !g.sinksOnlyAtEnds || !slices.ContainsFunc(g.steps, func(s step) bool {
		return !s.readsSource() && s.left == table || s.hasTwoInputs() && s.right == table
	})
}

func (g graph) pipeline() string {
	var topics, inputs, processors, sinks string
	for source, count := range g.partitions {
		topics += fmt.Sprintf("  in%d: {partitions: %d}\n", source, count)
		inputs += fmt.Sprintf("  in%[1]d: {topic: in%[1]d, value: json}\n", source)
	}
	for i, s := range g.steps {
		from := "LEFT"
		if s.hasTwoInputs() {
			from = "[LEFT, RIGHT]"
		}
		for part, processor := range s.processors {
			name := fmt.Sprint("t", i)
			if part < len(s.processors)-1 {
				name += fmt.Sprint("-", part)
			}
			processors += s.inputs().Replace(fmt.Sprintf("  %s: {from: %s, %s}\n", name, from, strings.ReplaceAll(processor, "STORE", name)))
			from = name
		}
		if g.hasSink(i) {
			sinks += fmt.Sprintf("  t%[1]d: {from: t%[1]d, topic: t%[1]d, value: json}\n", i)
		}
	}
	return "settings: {application.id: a, bootstrap.servers: embedded}\nglobals: {doubles: {topic: doubles, value: json}}\n" +
		"topics:\n" + topics + "sources:\n" + inputs + "processors:\n" + processors + "sinks:\n" + sinks
}

// script prints a line "ROUND TABLE KEY A B" for each row that there is after each round.
func (g graph) script() string {
	var sql strings.Builder
	sql.WriteString(".separator ' '\n.nullvalue null\n")
	for source := range sources {
		fmt.Fprintf(&sql, "CREATE TABLE in%d (n INTEGER PRIMARY KEY, k, a, b, time, deleted);\n", source)
	}
	for round, changes := range g.rounds {
		for _, c := range changes {
			fmt.Fprintf(&sql, "INSERT INTO in%d VALUES (NULL, %d, %s, %s, %d, %t);\n", c.source, c.key, c.a, c.b, c.time, c.deleted)
		}
		for i, s := range g.steps {
			fmt.Fprintf(&sql, "DROP TABLE IF EXISTS t%[1]d; CREATE TABLE t%[1]d AS %[2]s; SELECT %[3]d, 't%[1]d', k, a, b FROM t%[1]d;\n",
				i, s.inputs().Replace(s.sql), round)
		}
	}
	return sql.String()
}

// String is the graph as Tables.java reads it.
func (g graph) String() string {
	var parts []string
	for _, s := range g.steps {
		parts = append(parts, fmt.Sprint("step ", s.name, " ", s.left, s.right))
	}
	for _, changes := range g.rounds {
		for _, c := range changes {
			value := c.a + "/" + c.b
			if c.deleted {
				value = "deleted"
			}
			parts = append(parts, fmt.Sprintf("in%d %d %s %d", c.source, c.key, value, c.time))
		}
		parts = append(parts, "compare")
	}
	return strings.Join(parts, ";")
}
