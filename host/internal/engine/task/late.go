package task

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// kindLate is the kind of failure in a late record's dead letter.
const kindLate plugin.FaultKind = "late"

// lateLetter is the dead letter of a late record. It is sent only if its attempt is kept.
type lateLetter struct {
	failure *Failure
	record  letter.Letter
}

// noteLate counts a late record, and prepares its dead letter unless the pipeline drops late records or reads them. The
// argument inputs is the records of n's call, up to and including the one that caused record.
func (r *runner) noteLate(n *node, record *plugin.Record, inputs []plugin.Record) error {
	n.late++
	if r.dropsLate(n) || n.IsRead(plan.LateOutput) || r.collector == nil {
		return nil
	}
	if _, err := r.limitsOf(r.ctx.DeadLetterTopic); err != nil {
		return err
	}
	times := timeText(record.Timestamp)
	if old := inputs[len(inputs)-1].Old(); old != nil && old.Kind != abi.KindNull {
		times += ", that of the row which it replaces is " + timeText(old.Timestamp)
	}
	f := refuse(record, StageProcess, n.Node, nil, "it is late: its time is %s, and the watermark has reached %s; raise %s, or give %s late: drop",
		times, timeText(r.reached(n, record, inputs)), n.latenessSetting(), n.Label)
	f.Kind, f.Topic, f.Partition, f.Offset = kindLate, r.topicOf(record), r.partition, record.Offset

	r.lateLetters = append(r.lateLetters, lateLetter{f, r.letterFor(n, record)})
	return nil
}

// dropsLate reports whether n drops late records. A replayed letter is never dropped, since it would be lost.
func (r *runner) dropsLate(n *node) bool { return n.DropsLate && r.replaying == nil }

// letterFor makes a letter that a replay gives only to n, since the other branches have already had the record.
func (r *runner) letterFor(n *node, record *plugin.Record) (l letter.Letter) {
	// Below another processor, one input may have become many records, or a part of one.
	if !n.belowProcessor && (r.queue != nil || r.replaying != nil) {
		l = r.letterOf(&r.batch, int(record.Input))
	} else {
		l = letter.Letter{
			Topic: r.topicOf(record), Partition: r.partition, Offset: record.Offset, From: letter.From(r.ctx.Plan, n.Node, record.Parent),
			Key: bytes.Clone(record.Key), Spelling: bytes.Clone(r.spellingOf(record).json), Headers: bytes.Clone(record.Headers),
			Target: string(record.Target), Timestamp: record.Timestamp,
		}
		l.SetValue(record.Kind, record.Value)
	}
	l.Entry = letter.EntryOf(n.Node)
	if l.Topic == "" && len(n.clock.queues) > 0 {
		l.Source = n.clock.queues[0].topic
	}
	return l
}

// reached returns the time that record was too late for: n's watermark, or its progress if it
// has none, as in a look-up.
func (r *runner) reached(n *node, record *plugin.Record, inputs []plugin.Record) int64 {
	if watermark := n.clocks.watermarkAfter(inputs); watermark >= 0 {
		return watermark
	}
	return r.progressAt(n, record)
}

// latenessSetting names the setting to raise so that n accepts later records.
func (n *node) latenessSetting() string {
	if n.ReadsAsOf() {
		return "history"
	}
	return "grace"
}

func timeText(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }

// sortLateLetters sorts the late letters by their inputs. They were collected node by node,
// for the whole batch at once.
func (r *runner) sortLateLetters() error {
	slices.SortStableFunc(r.lateLetters, func(a, b lateLetter) int { return int(a.failure.Input - b.failure.Input) })
	for i := 1; r.merging.isOn() && i < len(r.lateLetters); i++ {
		// A meeting runs after the other branches, so one input's letters from two nodes may not be
		// in depth-first order.
		if a, b := r.lateLetters[i-1].failure, r.lateLetters[i].failure; a.Input == b.Input && a.Node != b.Node {
			return errOrderUnknown
		}
	}
	return nil
}

func (r *runner) sendLateLetters() error {
	for _, late := range r.lateLetters {
		if err := r.deadLetter(late.failure, late.record); err != nil {
			return fmt.Errorf("%w\n  and it cannot be dead-lettered: %w", late.failure.summary(), err)
		}
		r.nodes[late.failure.Node.Index].stats.DeadLettered.Add(1)
	}
	return nil
}

func (r *runner) countLate(n *node) {
	total := n.stats.Late.Add(int64(n.late))
	if !n.stats.lateLog.allow(r.wallTime, 1) {
		return
	}
	fate := "sent to " + r.ctx.DeadLetterTopic
	if n.IsRead(plan.LateOutput) {
		fate = "sent to the late output"
	} else if r.dropsLate(n) {
		fate = "dropped"
	}
	r.ctx.Log.Warn("Records came after their window had closed; a longer "+n.latenessSetting()+" would take them in", "node", n.Name, "late", total, "fate", fate)
}
