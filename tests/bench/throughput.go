package main

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"time"
)

// result is one contender's rounds of one workload.
type result struct{ perCPU, perSecond, peak, peakWithFiles, collectingPercent samples }

// timedRun measures from the moment that the job's state is loaded to its last output.
func (b *bench) timedRun(c contender, j *job, into *result) (digest uint64) {
	p := c.launch(j)
	peak := p.watchMemory()
	c.ready()
	started, cpu := time.Now(), p.cpu()
	b.awaitOutput(j, p)
	into.perSecond = append(into.perSecond, float64(b.records)/time.Since(started).Seconds())
	into.perCPU = append(into.perCPU, float64(b.records)/(p.cpu()-cpu).Seconds())
	into.peak, into.peakWithFiles = append(into.peak, peak()), append(into.peakWithFiles, p.memory("VmHWM"))
	digest = b.digest(j.output, j.outputs)
	c.stop()
	if streams, isJava := c.(*kafkaStreams); isJava {
		into.collectingPercent = append(into.collectingPercent, 100*streams.collecting.Seconds()*into.perSecond.last()/float64(b.records))
	}
	b.discard(j)
	return digest
}

func (b *bench) awaitOutput(j *job, p *process) {
	b.await("the output of "+j.name, 20*time.Millisecond, func() bool { return p.memory("VmRSS") > 0 && b.size(j.output) >= j.outputs })
}

type entrant struct {
	name string
	contender
}

// race runs the entrants in turn, and requires the same output of every run.
func (b *bench) race(w workload, guarantee string, entrants ...entrant) map[string]*result {
	results := map[string]*result{}
	var want uint64
	for range b.rounds {
		for _, e := range entrants {
			name := fmt.Sprintf("throughput/%s/%s/%s", w.name, guarantee, e.name)
			if !b.only.MatchString(name) {
				continue
			}
			if results[e.name] == nil {
				results[e.name] = &result{}
				if streams, isJava := e.contender.(*kafkaStreams); isJava {
					streams.warm(w, guarantee)
					defer streams.kill()
				}
			}
			r := results[e.name]
			digest := b.timedRun(e.contender, b.newJob(w, guarantee, ""), r)
			if want != 0 && digest != want {
				check(fmt.Errorf("%s: the output differs from that of the runs before", name))
			}
			want = digest
			log.Printf("%s: %.0f records per CPU-second, %.0f a second, %.0f MiB, %.0f with files", name, r.perCPU.last(), r.perSecond.last(), r.peak.last(), r.peakWithFiles.last())
		}
	}
	return results
}

func (b *bench) throughput() {
	rows := table{header: "Workload | Guarantee | Plugins | Thousand records per CPU-second | Kafka Streams | Ratio | Thousand records a second | Kafka Streams | Ratio | Peak MiB | Kafka Streams | Ratio | Ratio with mapped files"}
	heaps := table{header: "Workload | Guarantee | Cache MiB | Kafka Streams' heap, MiB | Its time in the collector"}
	var bars []bar
	var product, factors = 1.0, 0.0
	for _, w := range []workload{filter, filterInJQ, enrich, aggregate, window, large} {
		for _, guarantee := range guarantees {
			entrants := []entrant{{"streams", &kafkaStreams{bench: b}}, {"rust", &wasmstreams{bench: b}}}
			if w.inGo != "" {
				entrants = append(entrants, entrant{"go", &wasmstreams{bench: b, inGo: true}})
			}
			results := b.race(w, guarantee, entrants...)
			theirs := results["streams"]
			if theirs == nil {
				continue
			}
			heaps.add(w.title, guarantee, strconv.Itoa(w.cacheMiB), strconv.Itoa(cmp.Or(b.heapMiB, w.heapMiB)), fmt.Sprintf("%.0f%%", theirs.collectingPercent.median()))
			for _, e := range entrants[1:] {
				ours := results[e.name]
				if ours == nil {
					continue
				}
				// Its JVM keeps some of what earlier jobs took, so its best round counts.
				leastPeak, leastWithFiles := samples{slices.Min(theirs.peak)}, slices.Min(theirs.peakWithFiles)
				plugins := map[string]string{"rust": "Built-in or Rust", "go": "Go"}[e.name]
				rows.add(w.title, guarantee, plugins, compare(ours.perCPU, theirs.perCPU, 1000), compare(ours.perSecond, theirs.perSecond, 1000), compare(ours.peak, leastPeak, 1),
					fmt.Sprintf("%.2f", ours.peakWithFiles.median()/leastWithFiles))
				perCPU := ratio(ours.perCPU, theirs.perCPU)
				bars = append(bars, bar{label: w.title + ", " + guarantee, series: plugins, ratio: perCPU})
				switch {
				case e.name == "go":
					b.judge(goPerCPU, perCPU)
				case w.name == filterInJQ.name:
					b.judge(jqPerCPU, perCPU)
				case w.name == large.name:
					b.judge(largePerCPU, perCPU)
				default:
					b.judge(nativePerCPU, perCPU)
					product, factors = product*perCPU, factors+1
				}
				b.judge(wallClock, ratio(ours.perSecond, theirs.perSecond))
				if w.name != filterInJQ.name {
					b.judge(peakMemory, ratio(ours.peak, leastPeak))
				}
			}
		}
	}
	rows.print()
	heaps.print()
	if factors > 0 {
		b.judge(meanPerCPU, math.Pow(product, 1/factors))
	}
	if b.chart != "" && bars != nil {
		writeChart(b.chart, bars)
	}

	results := b.race(passThrough, atLeastOnce, entrant{"copy", &copier{bench: b}}, entrant{"rust", &wasmstreams{bench: b}})
	if ours, ceiling := results["rust"], results["copy"]; ours != nil && ceiling != nil {
		rows = table{header: "Pass-through processor | wasmstreams | Plain franz-go copy | Ratio"}
		rows.add("Thousand records per CPU-second", compare(ours.perCPU, ceiling.perCPU, 1000))
		rows.add("Thousand records a second", compare(ours.perSecond, ceiling.perSecond, 1000))
		rows.print()
		b.judge(passThroughCPU, min(ratio(ours.perCPU, ceiling.perCPU), ratio(ours.perSecond, ceiling.perSecond)))
	}
}
