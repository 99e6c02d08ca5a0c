package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// seedsPerJob is how many seeds in a row share a pipeline and its input, and must give one result.
const seedsPerJob = 5

// timed is the scenario for event time: random pipelines of windows, joins and look-ups behind repartitions.
type timed struct {
	*world
	job *job
	// got holds all that came out, late records too.
	got []string
}

func newTimed(r *rig, j *job, seed uint64, trace tracer) *timed {
	w := &timed{world: newWorld(r.pipeline, r.disks, seed, trace, "exactly_once_v2", "exactly_once_v2", "exactly_once_alpha"), job: j}
	w.onOutput = w.output
	return w
}

// runTimed compares a run through faults with a run of one instance on the whole input, and that with the model.
func runTimed(r *rig, seed uint64, trace tracer) *world {
	number := (seed + seedsPerJob - 1) / seedsPerJob
	j := newJob(number, epoch.UnixMilli())
	r.load(j.file(), number)
	if trace != nil {
		trace("live: %v, disordered: %v\n%s", j.live, j.disordered, j.file())
	}
	if r.reference == nil {
		calm := newTimed(r, j, number, nil)
		calm.runCalmly()
		if calm.failure != nil {
			return calm.world
		}
		r.reference = append([]string{}, calm.got...)
	}

	w := newTimed(r, j, seed, trace)
	defer w.killAll()
	w.write(j.live)
	w.suffer(jobMillis*time.Millisecond + w.upTo(w.settings.SessionTimeout))
	w.runFor(w.upTo(20*time.Second), never)
	w.stopAll()
	w.finishes = true
	w.startAll(w.chance(0.5))
	w.runFor(patience, func() bool { return len(w.got) >= len(r.reference) })
	w.runFor(2*time.Second, never)
	w.require(r.reference, "one instance with no faults")
	return w.world
}

func (w *timed) runCalmly() {
	defer w.killAll()
	w.machines, w.finishes = w.machines[:1], true
	w.write(false)
	w.startAll(true)
	w.runFor(time.Minute, func() bool { return w.machines[0].running != nil && w.machines[0].running.finished })
	w.runFor(time.Second, never)
	if w.job.modelled {
		var want []string
		for _, r := range w.job.rows {
			want = append(want, r.String())
		}
		w.require(want, "the model")
	}
}

// write writes the input, now or else each record at its own time.
func (w *timed) write(live bool) {
	if !live {
		w.now = w.now.Add(time.Hour)
	}
	for _, topic := range w.job.sources {
		rest := w.job.inputs[topic]
		var writeDue func()
		writeDue = func() {
			for ; len(rest) > 0 && rest[0].time <= w.now.UnixMilli(); rest = rest[1:] {
				r := rest[0]
				record := &kgo.Record{Topic: topic, Key: []byte(r.key), Value: fmt.Appendf(nil, `{"n":%d,"c":%d}`, r.n, r.c), Timestamp: time.UnixMilli(r.time)}
				record.Partition = w.broker.Place(record, partitioner.Murmur2)
				w.broker.Write(record)
			}
			if len(rest) > 0 {
				// A producer is a little behind its records' times, by more at some times than at others.
				w.after(time.UnixMilli(rest[0].time).Sub(w.now)+w.upTo(200*time.Millisecond), writeDue)
			}
		}
		writeDue()
	}
}

func (w *timed) output(record *kgo.Record) {
	if record.Topic == w.settings.DeadLetterTopic {
		w.got = append(w.got, fmt.Sprintf("late: %s %s @%d", record.Key, record.Value, record.Timestamp.UnixMilli()))
	}
	if record.Topic != "out" {
		return
	}
	number := func(path string) int64 {
		var value any
		must(0, json.Unmarshal(record.Value, &value))
		for name := range strings.SplitSeq(path, ".") {
			value = value.(map[string]any)[name]
		}
		return int64(value.(float64))
	}
	w.got = append(w.got, row{string(record.Key), record.Timestamp.UnixMilli(), number(w.job.n), number(w.job.c)}.String())
}

func (w *timed) require(want []string, from string) {
	counts := map[string]int{}
	for _, result := range want {
		counts[result]++
	}
	for _, result := range w.got {
		counts[result]--
	}
	var differences []string
	for result, count := range counts {
		if count != 0 {
			differences = append(differences, fmt.Sprintf("%s: %+d", result, -count))
		}
	}
	if differences != nil {
		slices.Sort(differences)
		w.failf("%d of %d results differ from those of %s, such as %q", len(differences), len(want), from, differences[:min(6, len(differences))])
	}
}
