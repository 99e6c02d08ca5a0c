package main

import (
	"fmt"
	"math"
	"slices"
)

// target is a bound on some figures, each of which is NaN if it was not measured.
type target struct {
	name        string
	least, most float64
	figures     []labelled
}

type labelled struct {
	label string
	value float64
}

// worst returns the worst of the figures that were measured.
func (t target) worst() labelled {
	worst := labelled{value: math.NaN()}
	for _, f := range t.figures {
		if math.IsNaN(worst.value) || t.least > 0 && f.value < worst.value || t.least == 0 && f.value > worst.value {
			worst = f
		}
	}
	return worst
}

func (t target) isMissed() bool {
	worst := t.worst().value
	return worst < t.least || t.least == 0 && worst > t.most
}

// verdict never says "met" while a figure is missing.
func (t target) verdict() string {
	switch {
	case t.isMissed():
		return "**missed**"
	case slices.ContainsFunc(t.figures, func(f labelled) bool { return math.IsNaN(f.value) }):
		return "**not all measured**"
	}
	return "met"
}

func verdicts(targets []target) string {
	rows := table{header: "Target | Bound | Worst figure | Of | Verdict"}
	for _, t := range targets {
		bound := fmt.Sprint("at most ", t.most)
		if t.least > 0 {
			bound = fmt.Sprint("at least ", t.least)
		}
		worst := t.worst()
		if math.IsNaN(worst.value) {
			worst.label = ""
		}
		rows.add(t.name, bound, figure(worst.value), worst.label, t.verdict())
	}
	return rows.String()
}

func one(value float64) []labelled { return []labelled{{"", value}} }

func geometricMean(figures []labelled) float64 {
	var sum float64
	for _, f := range figures {
		sum += math.Log(f.value)
	}
	return math.Exp(sum / float64(len(figures)))
}

// ratios returns records per CPU-second as a ratio to Kafka Streams on those stores, of the Go plugins or of the others.
// It leaves out the large state, which has its own target.
func (p page) ratios(stores string, ofGo bool) (ratios []labelled) {
	for _, w := range workloads {
		for _, v := range w.variants {
			if w.name != large.name && (v.language == "go") == ofGo && (stores == rocksDB || w.idioms[stores] != nil) {
				ratios = append(ratios, labelled{w.label(v), p.row("throughput/"+w.name).ratio(v.name, stores, "perCPU")})
			}
		}
	}
	return ratios
}

func (w workload) label(v variant) string {
	if len(w.variants) == 1 || v.name == "builtin" {
		return w.title
	}
	return w.title + ", in " + v.title
}

func (p page) largeRatio() float64 {
	return p.row("throughput/"+large.name).ratio("builtin", rocksDB, "perCPU")
}

func (p page) latencyRatio(commitMillis int) float64 {
	return p.row(fmt.Sprint("latency/", commitMillis)).ratio("builtin", "streams", "p99")
}

func (p page) flinkRatios() (ratios []labelled) {
	for _, w := range nexmarkQueries() {
		ratios = append(ratios, labelled{w.title, p.row("nexmark/"+w.name).ratio("builtin", "flink", "perCPU")})
	}
	return ratios
}

func (p page) speedTargets() []target {
	return []target{
		{name: "Each workload, built-in or Rust, to Kafka Streams on RocksDB", least: 2, figures: p.ratios(rocksDB, false)},
		{name: "Their geometric mean", least: 4, figures: one(geometricMean(p.ratios(rocksDB, false)))},
		{name: "Each stateful workload, to Kafka Streams on in-memory stores", least: 1.25, figures: p.ratios(inMemory, false)},
		{name: "Go plugins, to Kafka Streams on RocksDB", least: 1.5, figures: p.ratios(rocksDB, true)},
		{name: "2 GiB of state, ten times the cache, to Kafka Streams on RocksDB", least: 2.5, figures: one(p.largeRatio())},
		{name: "NEXMark, to Flink SQL: the geometric mean", least: 2, figures: one(geometricMean(p.flinkRatios()))},
		{name: "NEXMark, to Flink SQL: each query", least: 1, figures: p.flinkRatios()},
	}
}

func (p page) otherTargets() []target {
	var threads, latency, memory []labelled
	for _, c := range threadCases {
		threads = append(threads, labelled{c.title, p.row("threads").ratio(c.name+"-2", c.name+"-1", "perSecond")})
	}
	for _, millis := range commitIntervalsMillis {
		latency = append(latency, labelled{fmt.Sprintf("Commits every %d ms", millis), p.latencyRatio(millis)})
	}
	for _, w := range memoryWorkloads {
		for _, v := range w.variants {
			memory = append(memory, labelled{w.label(v), p.row("memory/"+w.name).ratio(v.name, rocksDB, "peak")})
		}
	}
	return []target{
		{name: "Two threads to one, with no broker", least: 1.8, figures: threads},
		{name: "99th percentile of latency, to Kafka Streams", most: 0.5, figures: latency},
		{name: "Longest stop for a checkpoint of a million keys, in ms", most: 20, figures: one(p.longestStop())},
		{name: "Peak memory, to Kafka Streams at its smallest workable heap", most: 0.5, figures: memory},
		{name: "Cold start to first output, to Kafka Streams", most: 0.2, figures: one(p.row("start").ratio("builtin", "streams", "cold"))},
	}
}

func (p page) longestStop() float64 {
	if stops := p.row("checkpoint").Figures["longest"]; stops != nil {
		return slices.Max(stops)
	}
	return math.NaN()
}

func (p page) furtherTargets() []target {
	var restores, caches []labelled
	for _, cacheMiB := range restoreCachesMiB {
		restores = append(restores, labelled{fmt.Sprint(cacheMiB, " MiB cache"), p.row("restore").ratio("builtin", "streams", fmt.Sprint(cacheMiB))})
	}
	for _, c := range cacheCases {
		caches = append(caches, labelled{c.title(), p.row(c.rowName()).figure("cache") / float64(manyKeys.cacheMiB)})
	}
	scripts := p.row("scripts")
	targets := []target{
		{name: "Restore, to Kafka Streams", most: 1, figures: restores},
		{name: "Back to output after `kill -9`, to Kafka Streams with its defaults", most: 0.1,
			figures: one(p.row("recovery").ratio("builtin", recoveryVariants[0].name, "millis"))},
		{name: "Records per CPU-second, Python, to Quix Streams", least: 1, figures: one(scripts.ratio("python", "quix", "perCPU"))},
		{name: "The same for TypeScript, to Python", least: 1, figures: one(scripts.ratio("typescript", "python", "perCPU"))},
		{name: "Pass-through, to the plain copy", least: 0.7, figures: []labelled{
			{"Records per CPU-second", p.row("pass-through").ratio("rust", "copy", "perCPU")},
			{"Records a second", p.row("pass-through").ratio("rust", "copy", "perSecond")}}},
		{name: "Time order, to any order, at 4 partitions", least: 0.95, figures: one(p.row("time-order/4").ratio("stream", "wall", "perCPU"))},
		{name: "The same at 256 partitions", least: 0.85, figures: one(p.row("time-order/256").ratio("stream", "wall", "perCPU"))},
		// Reads may overshoot by a quarter until the next trim.
		{name: "Peak of the cache, to its budget", most: 1.25, figures: caches},
		{name: "Percent of a core when idle", most: 2, figures: one(p.row("idle").figure("percent"))},
	}
	if soak := p.Rows["soak"]; soak != nil {
		// The first fifth ends before Badger's first compaction.
		targets = append(targets, target{name: "Memory in the soak's last fifth, to its second", most: 1.05, figures: one(soak.figure("4") / soak.figure("1"))})
	}
	return targets
}
