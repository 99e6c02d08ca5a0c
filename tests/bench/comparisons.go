package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// comparisons measures what is not throughput, in milliseconds.
func (b *bench) comparisons() {
	rows := table{header: "Milliseconds | wasmstreams | Kafka Streams | Ratio"}
	ours := &wasmstreams{bench: b}
	if b.only.MatchString("start") {
		theirs := &kafkaStreams{bench: b}
		b.classpath()
		mine, others := b.alternate("start", func() float64 { return b.firstOutput(ours) }, func() float64 {
			defer func() { theirs.kill() }()
			return b.firstOutput(theirs)
		})
		rows.add("Start to first output", compare(mine, others, 1))
		b.judge(startTime, ratio(mine, others))
	}
	for _, guarantee := range guarantees {
		if name := "latency/" + guarantee; b.only.MatchString(name) {
			theirs := &kafkaStreams{bench: b}
			theirs.warm(aggregate, guarantee)
			mine, others := b.alternate(name, func() float64 { return b.latency(ours, guarantee) }, func() float64 { return b.latency(theirs, guarantee) })
			theirs.kill()
			rows.add("End-to-end latency, 99th percentile, "+guarantee, compare(mine, others, 1))
			b.judge(tailLatency, ratio(mine, others))
		}
	}
	if b.only.MatchString("restore") {
		theirs := &kafkaStreams{bench: b}
		myJob, theirJob := b.withState(ours, atLeastOnce, nil), b.withState(theirs, atLeastOnce, nil)
		b.restore(theirs, theirJob)
		for _, cacheMiB := range []int{10, 128} {
			myJob.settings[cacheSetting], theirJob.settings[cacheSetting] = strconv.Itoa(cacheMiB<<20), strconv.Itoa(cacheMiB<<20)
			mine, others := b.alternate("restore", func() float64 { return b.restore(ours, myJob) }, func() float64 { return b.restore(theirs, theirJob) })
			rows.add(fmt.Sprintf("Restoring a million keys, %d MiB cache", cacheMiB), compare(mine, others, 1))
			b.judge(restoreTime, ratio(mine, others))
		}
		theirs.kill()
		ours.stop()
	}
	if b.only.MatchString("recovery") {
		b.recoveries(&rows)
	}
	rows.print()
}

func (b *bench) alternate(name string, ours, theirs func() float64) (mine, others samples) {
	for range b.rounds {
		others, mine = append(others, theirs()), append(mine, ours())
		log.Printf("%s: %.0f ms, and Kafka Streams %.0f ms", name, mine.last(), others.last())
	}
	return mine, others
}

func millisSince(t time.Time) float64 { return float64(time.Since(t)) / float64(time.Millisecond) }

// timeLaunch returns when the contender was launched, with nothing left for it to build.
func timeLaunch(c contender, j *job) (*process, time.Time) {
	if w, ours := c.(*wasmstreams); ours {
		w.prepare(j)
	}
	started := time.Now()
	return c.launch(j), started
}

func (b *bench) firstOutput(c contender) float64 {
	j := b.newJob(aggregate, atLeastOnce, "")
	defer b.discard(j)
	defer c.stop()
	_, started := timeLaunch(c, j)
	b.await("the first output", 5*time.Millisecond, func() bool { return b.size(j.output) > 0 })
	return millisSince(started)
}

// liveJob has an empty input of its own.
func (b *bench) liveJob(w workload, guarantee string) *job {
	j := b.newJob(w, guarantee, "-")
	j.input = j.app + "-in"
	b.createTopic(j.input, partitions)
	return j
}

// latency is from a record's production to the committed read of its result, which keeps its timestamp.
func (b *bench) latency(c contender, guarantee string) float64 {
	const rate, settling, measured = 20_000, 2, 6
	j := b.liveJob(aggregate, guarantee)
	defer b.discard(j)
	c.launch(j)
	c.ready()
	defer c.stop()
	defer b.feed(j.input, rate, b.keysOf(aggregate))()
	var delays []float64
	b.read(j.output, kgo.NewOffset().AtStart(), func(r *kgo.Record) bool {
		delays = append(delays, millisSince(r.Timestamp))
		return len(delays) < (settling+measured)*rate
	})
	delays = delays[settling*rate:]
	slices.Sort(delays)
	return delays[len(delays)*99/100]
}

// withState returns a running job that has committed one record for each of a million keys.
func (b *bench) withState(c contender, guarantee string, streamsSettings map[string]string) *job {
	w := aggregate
	w.cacheMiB = 10
	j := b.liveJob(w, guarantee)
	maps.Copy(j.streamsSettings, streamsSettings)
	b.produce(j.input, 0, b.keys, func(i int) *kgo.Record { return order(i, b.keys) })
	c.launch(j)
	c.ready()
	b.await("the state", 100*time.Millisecond, func() bool {
		var sum int64
		offsets, _ := b.admin.FetchOffsets(b.ctx, j.app)
		for _, offset := range offsets[j.input] {
			sum += offset.At
		}
		return sum >= int64(b.keys)
	})
	return j
}

// restore times a start with no local state. The JVM is warm and already running.
func (b *bench) restore(c contender, j *job) float64 {
	c.stop()
	check(os.RemoveAll(j.settings["state.dir"]))
	// Kafka Streams stays in its group when it closes, which is not what this measures.
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group = j.app
	for _, member := range must(b.admin.DescribeGroups(b.ctx, j.app))[j.app].Members {
		leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
	}
	must(leave.RequestWith(b.ctx, b.client))
	_, started := timeLaunch(c, j)
	c.ready()
	return millisSince(started)
}

func (b *bench) recoveries(rows *table) {
	ours := b.recovery("wasmstreams", &wasmstreams{bench: b}, nil)
	static := map[string]string{"group.instance.id": "only"}
	for _, variant := range []struct {
		name     string
		settings map[string]string
	}{
		{"its defaults", nil},
		{"static membership", static},
		{"static membership and transactional stores", map[string]string{"group.instance.id": "only", "enable.transactional.statestores": "true"}},
	} {
		theirs := b.recovery(variant.name, &kafkaStreams{bench: b}, variant.settings)
		rows.add(fmt.Sprintf("Back to output after `kill -9`; Kafka Streams with %s", variant.name), compare(ours, theirs, 1))
		if variant.settings == nil {
			b.judge(recoveryTime, ratio(ours, theirs))
		}
	}
}

// recovery times from kill -9, under load, until a record produced after it has a committed result.
func (b *bench) recovery(name string, c contender, streamsSettings map[string]string) (times samples) {
	j := b.withState(c, exactlyOnce, streamsSettings)
	defer b.discard(j)
	defer b.feed(j.input, 2000, b.keys)()
	for range b.rounds {
		time.Sleep(2 * time.Second)
		c.kill()
		p, killed := timeLaunch(c, j)
		b.read(j.output, kgo.NewOffset().AtEnd(), func(r *kgo.Record) bool { return !r.Timestamp.After(killed) })
		times = append(times, millisSince(killed))
		log.Printf("recovery/%s: %.0f ms, %.0f MiB", name, times.last(), p.memory("VmHWM"))
	}
	c.kill()
	return times
}
