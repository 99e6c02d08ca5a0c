package main

import (
	"fmt"
	"log"
)

// progress measures what it costs to keep records in time order across a repartition. The same
// aggregate runs with a ttl that never ends: by stream time it needs that order, and by the wall clock it does not.
func (b *bench) progress() {
	rows := table{header: "Partitions | Thousand records per CPU-second in time order | In any order | Ratio | Thousand records a second in time order | In any order | Ratio"}
	for _, c := range []struct {
		spread int32
		bound  target
	}{{partitions, narrowProgress}, {256, wideProgress}} {
		name := fmt.Sprintf("progress/%d", c.spread)
		if !b.only.MatchString(name) {
			continue
		}
		var ordered, unordered result
		for range b.rounds {
			for clock, into := range map[string]*result{"stream": &ordered, "wall": &unordered} {
				w := window
				w.native = `keyed: {from: in, plugin: rekey, config: {key: product}}, last: {from: keyed, ` + totals + `}}`
				j := b.newJob(w, exactlyOnce, b.orders(c.spread, b.records, b.keysOf(w)))
				j.stores = "totals: {ttl: 3650d, clock: " + clock + "}"
				b.timedRun(&wasmstreams{bench: b}, j, into)
				log.Printf("%s/%s: %.0f records per CPU-second, %.0f a second, %.0f MiB", name, clock, into.perCPU.last(), into.perSecond.last(), into.peak.last())
			}
		}
		rows.add(fmt.Sprint(c.spread), compare(ordered.perCPU, unordered.perCPU, 1000), compare(ordered.perSecond, unordered.perSecond, 1000))
		b.judge(c.bound, ratio(ordered.perCPU, unordered.perCPU))
	}
	rows.print()
}
