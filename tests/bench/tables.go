package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// page is what page.md.tmpl is filled from.
type page struct{ *results }

func (p page) SpeedVerdicts() string   { return verdicts(p.speedTargets()) }
func (p page) OtherVerdicts() string   { return verdicts(p.otherTargets()) }
func (p page) FurtherVerdicts() string { return verdicts(p.furtherTargets()) }
func (p page) LongestStop() string     { return figure(p.longestStop()) }

func (p page) Throughput(measure string) string {
	rows := table{header: "Workload | wasmstreams | Kafka Streams on RocksDB | Ratio | On in-memory stores | Ratio"}
	for _, w := range workloads {
		r := p.row("throughput/" + w.name)
		for _, v := range w.variants {
			rows.add(w.label(v), r.compare(v.name, rocksDB, measure, 1000), r.against(v.name, inMemory, measure, 1000))
		}
	}
	return rows.String()
}

// Runs shows that they were long enough, and how Kafka Streams was set up.
func (p page) Runs() string {
	rows := table{header: "Workload | Records | Cache MiB | Contender | Seconds | Data files replaced | Peak MiB | In the collector, %"}
	for _, w := range workloads {
		w, r := w.scaled(p.Origin.Scale), p.row("throughput/"+w.name)
		add := func(name, title, collecting string) {
			rows.add(w.title, grouped(w.records), fmt.Sprint(w.cacheMiB), title, r.cell(name+"/seconds", 1), r.cell(name+"/replaced", 1), r.cell(name+"/peak", 1), collecting)
		}
		add(w.variants[0].name, "wasmstreams", missing)
		for _, stores := range []string{rocksDB, inMemory} {
			if t, found := r.Tunings[stores]; found {
				add(stores, "Kafka Streams: "+t.String(), r.cell(stores+"/collecting", 1))
			}
		}
	}
	return rows.String()
}

func (p page) Nexmark() string {
	rows := table{header: "Query | Thousand records per CPU-second | Flink SQL | Ratio | Thousand records a second | Flink SQL | Ratio | Flink's settings | Remark"}
	for _, w := range nexmarkQueries() {
		r := p.row("nexmark/" + w.name)
		rows.add(w.title, r.compare("builtin", "flink", "perCPU", 1000), r.compare("builtin", "flink", "perSecond", 1000), r.tuningCell("flink"), nexmarkRemarks[w.name])
	}
	return rows.String()
}

func (p page) Sweeps() string {
	rows := table{header: "Peer | On | Settings | Result"}
	add := func(name, title, on, unitName string, unit float64) {
		r := p.row(name)
		for _, tried := range slices.Sorted(maps.Keys(r.Figures)) {
			result := r.cell(tried, unit) + " " + unitName
			if r.figure(tried) == 0 {
				result = "Failed"
			} else if tried == r.tuningCell("best") {
				result = "**" + result + "**"
			}
			rows.add(title, on, tried, result)
		}
		if r.Figures == nil {
			rows.add(title, on, "Not swept", missing)
		}
	}
	for _, s := range sweeps {
		add(s.name, s.title, s.workload.title, "thousand records per CPU-second", 1000)
	}
	add(latencySweep, "Kafka Streams, for latency", aggregate.title, "ms at the 99th percentile", 1)
	return rows.String()
}

func (p page) Memory() string {
	rows := table{header: "Workload | Cache MiB | Peak MiB | Kafka Streams | Ratio | Ratio with mapped files | Its smallest workable settings"}
	for _, w := range memoryWorkloads {
		r := p.row("memory/" + w.name)
		for _, v := range w.variants {
			rows.add(w.label(v), fmt.Sprint(w.scaled(p.Origin.Scale).cacheMiB), r.compare(v.name, rocksDB, "peak", 1), figure(r.ratio(v.name, rocksDB, "withFiles")), r.tuningCell(rocksDB))
		}
	}
	return rows.String()
}

func (p page) Latency() string {
	rows := table{header: "Commits every | 99th percentile, ms | Kafka Streams | Ratio | Median | Kafka Streams | Longest | Kafka Streams | Its settings"}
	for _, millis := range commitIntervalsMillis {
		r := p.row(fmt.Sprint("latency/", millis))
		rows.add(fmt.Sprint(millis, " ms"), r.compare("builtin", "streams", "p99", 1), r.cell("builtin/p50", 1), r.cell("streams/p50", 1),
			r.cell("builtin/most", 1), r.cell("streams/most", 1), r.tuningCell("streams"))
	}
	return rows.String()
}

func (p page) Times() string {
	rows := table{header: "Milliseconds | wasmstreams | Kafka Streams | Ratio"}
	for _, start := range []string{"cold", "warm"} {
		rows.add("Start to first output, "+start, p.row("start").compare("builtin", "streams", start, 1))
	}
	for _, cacheMiB := range restoreCachesMiB {
		rows.add(fmt.Sprintf("Restoring a million keys, %d MiB cache", cacheMiB), p.row("restore").compare("builtin", "streams", fmt.Sprint(cacheMiB), 1))
	}
	for _, variant := range recoveryVariants {
		rows.add("Back to output after `kill -9`; Kafka Streams with "+variant.name, p.row("recovery").compare("builtin", variant.name, "millis", 1))
	}
	return rows.String()
}

func (p page) Threads() string {
	rows := table{header: "Workload | Thousand records a second on two threads | On one | Ratio"}
	for _, c := range threadCases {
		rows.add(c.title, p.row("threads").compare(c.name+"-2", c.name+"-1", "perSecond", 1000))
	}
	return rows.String()
}

func (p page) Scripts() string {
	rows := table{header: "Script | Thousand records per CPU-second | Quix Streams | Ratio | Thousand records a second | Quix Streams | Ratio | Peak MiB | Quix Streams | Ratio"}
	r := p.row("scripts")
	for _, v := range scripted.variants {
		rows.add(v.title, r.compare(v.name, "quix", "perCPU", 1000), r.compare(v.name, "quix", "perSecond", 1000), r.compare(v.name, "quix", "peak", 1))
	}
	return rows.String()
}

func (p page) TimeOrder() string {
	rows := table{header: "Partitions | Thousand records per CPU-second in time order | In any order | Ratio | Thousand records a second in time order | In any order | Ratio"}
	for _, spread := range timeOrderSpreads {
		r := p.row(fmt.Sprint("time-order/", spread))
		rows.add(fmt.Sprint(spread), r.compare("stream", "wall", "perCPU", 1000), r.compare("stream", "wall", "perSecond", 1000))
	}
	return rows.String()
}

func (p page) PassThrough() string {
	rows := table{header: "Pass-through processor, at least once | wasmstreams | Plain franz-go copy | Ratio"}
	rows.add("Thousand records per CPU-second", p.row("pass-through").compare("rust", "copy", "perCPU", 1000))
	rows.add("Thousand records a second", p.row("pass-through").compare("rust", "copy", "perSecond", 1000))
	return rows.String()
}

func (p page) Solo() string {
	rows := table{header: "Measure | Result"}
	for _, c := range cacheCases {
		r := p.row(c.rowName())
		rows.add(fmt.Sprintf("Peak MiB with a %d MiB cache, %s", manyKeys.cacheMiB, c.title()),
			fmt.Sprintf("%s in the cache, %s in all (%s with mapped files)", figure(r.figure("cache")), r.cell("peak", 1), r.cell("withFiles", 1)))
	}
	rows.add("Percent of a core when idle", figure(p.row("idle").figure("percent")))
	if soak := p.Rows["soak"]; soak != nil {
		var fifths []string
		for fifth := range 5 {
			fifths = append(fifths, soak.cell(fmt.Sprint(fifth), 1))
		}
		rows.add(fmt.Sprintf("Median MiB in each fifth of %s minutes at 20,000 records a second", soak.cell("minutes", 1)), strings.Join(fifths, ", "))
	}
	return rows.String()
}

// Failures names the rows that have no figures because they failed.
func (p page) Failures() string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(p.Rows)) {
		if p.Rows[name].Failure != "" {
			names = append(names, "`"+name+"`")
		}
	}
	return strings.Join(names, ", ")
}

func (p page) Minutes() string {
	var seconds float64
	for _, r := range p.Rows {
		seconds += r.Seconds
	}
	return fmt.Sprintf("%.0f", seconds/60)
}

// Headline opens the page, and is the README's section on speed.
func (p page) Headline() string {
	spread := func(ratios []labelled) string {
		ratios = slices.SortedFunc(slices.Values(ratios), func(a, b labelled) int { return cmp.Compare(a.value, b.value) })
		least, most := ratios[0], ratios[len(ratios)-1]
		var values samples
		for _, r := range ratios {
			values = append(values, r.value)
		}
		return fmt.Sprintf("**%s** | %s | %s (%s) | %s (%s)",
			figure(geometricMean(ratios)), figure(values.median()), figure(least.value), least.label, figure(most.value), most.label)
	}
	targets := slices.Concat(p.speedTargets(), p.otherTargets(), p.furtherTargets())
	met := 0
	for _, t := range targets {
		if t.verdict() == "met" {
			met++
		}
	}
	return fmt.Sprintf(`The table shows how many records wasmstreams handles per CPU-second, as a ratio to a peer that does the same job exactly
once. Above 1 wasmstreams is faster, and below 1 it is slower.

| Peer | Geometric mean | Median | Worst | Best |
|---|---|---|---|---|
| Kafka Streams on RocksDB | %s |
| The same, when our plugin is written in Go | %s |
| Kafka Streams on in-memory stores, for the jobs that keep state | %s |
| Flink SQL, on the NEXMark queries | %s |

With 2 GiB of state, the ratio to Kafka Streams is %s. With commits every %d ms, the 99th percentile of latency is %s times
that of Kafka Streams. wasmstreams meets %d of its %d targets for performance.`,
		spread(p.ratios(rocksDB, false)), spread(p.ratios(rocksDB, true)), spread(p.ratios(inMemory, false)), spread(p.flinkRatios()),
		figure(p.largeRatio()), commitIntervalsMillis[0], figure(p.latencyRatio(commitIntervalsMillis[0])), met, len(targets))
}
