package stream

import (
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// A thread writes the progress of all its tasks in one record to each partition of a repartition.
const (
	// reportInterval is the least time between progress reports. A report costs a record and a transaction marker in
	// every partition, so the interval grows to reportCost for each pair of sender and partition, if that is longer.
	reportInterval = 50 * time.Millisecond
	reportCost     = 20 * time.Microsecond

	// A heartbeat is how often a thread checks that its quiet inputs are still empty, and reports so. It is short
	// (busy) while a record may be waiting for that proof, and long (resting) otherwise. A thread that reads no
	// time-ordered repartition cannot tell which is the case (blind).
	busyHeartbeat, blindHeartbeat, restingHeartbeat = 200 * time.Millisecond, time.Second, 5 * time.Second
	// busySpell is how long the heartbeat stays short after a record has waited, since others may wait downstream.
	busySpell = 10 * time.Second
)

// reporter is what a thread remembers of its tasks' progress.
type reporter struct {
	lastWait, lastProof time.Time
	proving             bool
	// sent holds the last reports, by repartition topic.
	sent map[string]*sentReports
}

type sentReports struct {
	at      time.Time
	reports []progress.Report
}

// heartbeat is how often the thread must show that its tasks are still quiet.
func (m *TaskManager) heartbeat(now time.Time) time.Duration {
	readsReports := false
	for _, t := range m.active {
		if t.phase != running {
			continue
		}
		if t.Waits() {
			m.reporter.lastWait = now
		}
		readsReports = readsReports || t.ReadsReports()
	}
	switch {
	case m.creator.taskContext.Drains || len(m.creator.taskContext.Rollout.Hold.Repartitions) > 0 || now.Sub(m.reporter.lastWait) < busySpell:
		return busyHeartbeat
	case readsReports:
		return restingHeartbeat
	}
	return blindHeartbeat
}

// proveQuiet asks the brokers for the end offsets of the inputs that seem to have no more records. An empty fetch is no
// proof: it may be old, as after the process was paused, and it says nothing of open transactions.
func (m *TaskManager) proveQuiet(now time.Time) {
	r := &m.reporter
	if r.proving || now.Sub(r.lastProof) < busyHeartbeat || now.Sub(r.lastProof) < m.heartbeat(now) {
		return
	}
	var topics []string
	for _, t := range m.active {
		if t.phase == running {
			topics = slices.AppendSeq(topics, t.Unproven())
		}
	}
	if topics == nil {
		return
	}
	r.proving, r.lastProof = true, now
	env := m.env
	env.Go(func() {
		extents, err := env.Cluster.ExistingExtents(m.ctx, topiclog.HighWatermark, slices.Compact(slices.Sorted(slices.Values(topics)))...)
		m.post(func() error {
			r.proving = false
			// If the request failed, event time does not advance until a later one succeeds.
			for _, t := range m.active {
				for i := 0; err == nil && t.phase == running && i < len(t.inputs); i++ {
					p := t.inputs[i]
					if bounds, found := extents[p.Topic].Partitions[p.Number]; found && extents[p.Topic].ID == t.topicIDs[p.Topic] {
						t.Prove(p.Topic, bounds.End, now.UnixMilli())
					}
				}
			}
			return nil
		})
	})
}

// reportProgress writes the progress reports that are due, and returns whether there were any. If atOnce is set, every
// changed report is due.
func (m *TaskManager) reportProgress(now time.Time, atOnce bool) (reported bool) {
	reports, authors := map[string][]progress.Report{}, map[string][]*activeTask{}
	for _, t := range m.active {
		if t.phase == running {
			for topic, report := range t.Reports() {
				reports[topic], authors[topic] = append(reports[topic], report), append(authors[topic], t)
			}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(reports)) {
		partitions := m.env.Layout().Topics[topic]
		if m.reportsAreDue(topic, reports[topic], partitions, now, atOnce) {
			m.reporter.sent[topic], reported = &sentReports{now, reports[topic]}, true
			sendReports(topic, partitions, reports[topic], authors[topic], now)
		}
	}
	return reported
}

func (m *TaskManager) reportsAreDue(topic string, reports []progress.Report, partitions int32, now time.Time, atOnce bool) bool {
	last := m.reporter.sent[topic]
	if last == nil {
		return true
	}
	changed := !slices.EqualFunc(reports, last.reports, func(a, b progress.Report) bool {
		sameProof := a.Quiet.At == b.Quiet.At || !atOnce && a.Quiet.At > 0 && b.Quiet.At > 0
		return a.Sender == b.Sender && a.Time == b.Time && a.Quiet.Hold == b.Quiet.Hold && sameProof
	})
	elapsed, least := now.Sub(last.at), max(reportInterval, time.Duration(len(reports))*time.Duration(partitions)*reportCost)
	if changed {
		return atOnce || elapsed >= least
	}
	// Repeat even unchanged reports, because a reader that has just started knows nothing of a sender until then.
	newProof := !slices.Equal(reports, last.reports)
	return elapsed >= least && (elapsed >= restingHeartbeat || newProof && elapsed >= m.heartbeat(now))
}

// sendReports has each producer write the reports of its own tasks, after their records.
func sendReports(topic string, partitions int32, reports []progress.Report, authors []*activeTask, now time.Time) {
	for len(reports) > 0 {
		author := authors[0]
		count := 1
		for count < len(authors) && authors[count].producer == author.producer {
			count++
		}
		for _, value := range task.ReportRecords(reports[:count]) {
			for partition := range partitions {
				author.producer.Send(&topiclog.Output{Topic: topic, Partition: partition, Value: value, Timestamp: now.UnixMilli()})
			}
		}
		author.Reported()
		reports, authors = reports[count:], authors[count:]
	}
}

// logLongWaits names the partitions that have held records back for a long time.
func (m *TaskManager) logLongWaits() {
	var named []topiclog.Partition
	for _, t := range m.active {
		if t.phase != running {
			continue
		}
		if slowest, waits := t.LongWait(); waits && !slices.Contains(named, slowest) {
			named = append(named, slowest)
			m.log.Warn("Records have waited a minute for a partition whose event time is behind; if it is quiet and has windows open, give them idle",
				"task", t.ID.String(), "partition", slowest.String())
		}
	}
}
