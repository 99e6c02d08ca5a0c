package main

import (
	"fmt"
	"math"
)

// target is a bound on a figure, which is a ratio to Kafka Streams unless its name says otherwise.
type target struct {
	name        string
	least, most float64
}

var (
	nativePerCPU     = target{name: "Records per CPU-second, first four workloads, built-in or Rust", least: 1.5}
	meanPerCPU       = target{name: "Their geometric mean", least: 2}
	jqPerCPU         = target{name: "Records per CPU-second, `jq`, to a heap of 2 GiB", least: 1.25}
	goPerCPU         = target{name: "Records per CPU-second, Go plugins", least: 1}
	largePerCPU      = target{name: "Records per CPU-second, state ten times the cache", least: 1}
	pythonPerCPU     = target{name: "Records per CPU-second, Python, to Quix Streams", least: 1}
	typeScriptPerCPU = target{name: "The same for TypeScript, to Python", least: 1}
	wallClock        = target{name: "Records a second", least: 1}
	peakMemory       = target{name: "Peak memory", most: 0.5}
	passThroughCPU   = target{name: "Pass-through, to the plain copy", least: 0.7}
	startTime        = target{name: "Start to first output", most: 0.2}
	tailLatency      = target{name: "Latency, 99th percentile", most: 1}
	restoreTime      = target{name: "Restore", most: 1}
	recoveryTime     = target{name: "Back to output after `kill -9`, to its defaults", most: 0.1}
	narrowProgress   = target{name: "Time order, to any order, at 4 partitions", least: 0.95}
	wideProgress     = target{name: "The same at 256 partitions", least: 0.85}
	// Reads may overshoot by a quarter until the next trim.
	cacheSize  = target{name: "Peak of the cache, to its budget", most: 1.25}
	idleShare  = target{name: "Percent of a core when idle", most: 2}
	soakGrowth = target{name: "Memory in the soak's last fifth, to its second", most: 1.05}
)

type verdict struct {
	target
	worst float64
}

// verdicts keeps the worst figure for each target.
type verdicts []verdict

func (v *verdicts) judge(t target, figure float64) {
	worse := math.Max
	if t.least > 0 {
		worse = math.Min
	}
	for i, known := range *v {
		if known.target == t {
			(*v)[i].worst = worse(known.worst, figure)
			return
		}
	}
	*v = append(*v, verdict{t, figure})
}

func (v verdicts) print() {
	rows := table{header: "Target | Bound | Worst figure | Verdict"}
	for _, t := range v {
		bound, met := fmt.Sprint("at most ", t.most), t.worst <= t.most
		if t.least > 0 {
			bound, met = fmt.Sprint("at least ", t.least), t.worst >= t.least
		}
		rows.add(t.name, bound, figure(t.worst), map[bool]string{true: "met", false: "**missed**"}[met])
	}
	rows.print()
}
