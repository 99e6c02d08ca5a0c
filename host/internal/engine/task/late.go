package task

import (
	"bytes"
	"fmt"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// kindLate is the kind of failure in a late record's dead letter.
const kindLate plugin.FaultKind = "late"

// lateLetter waits for its attempt to be kept.
type lateLetter struct {
	failure *Failure
	record  plugin.Record
}

// noteLate counts a late record, and keeps it for the dead letters unless the pipeline has another use for it.
func (r *runner) noteLate(n *node, record *plugin.Record) error {
	n.late++
	if n.DropsLate || n.IsRead(plan.LateOutput) || r.collector == nil {
		return nil
	}
	if _, err := r.limitsOf(r.ctx.DeadLetterTopic); err != nil {
		return err
	}
	f := refuse(record, StageProcess, n.Node, nil, "it is late: its time is %s, and the watermark has reached %s; raise %s, or give %s late: drop",
		timeText(record.Timestamp), timeText(r.reached(n, record)), n.patience(), n.Label)
	f.Kind, f.Topic, f.Partition, f.Offset = kindLate, r.topic, r.partition, record.Offset

	// Below another processor, one input may have become many records, or a part of one.
	letter := plugin.Record{Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value), Headers: bytes.Clone(record.Headers), Kind: record.Kind, Timestamp: record.Timestamp}
	if r.queue != nil && !n.belowProcessor {
		letter = r.queue.original(int(record.Input))
	}
	r.lateLetters = append(r.lateLetters, lateLetter{f, asJSON(letter)})
	return nil
}

// reached is the time that record has come too late for. A look-up has no watermark of its own.
func (r *runner) reached(n *node, record *plugin.Record) int64 {
	if watermark := n.clocks.reading(abi.ClockWatermark); watermark >= 0 {
		return watermark
	}
	return r.progressAt(n, record)
}

// patience names the setting that would have taken a late record in.
func (n *node) patience() string {
	if n.ReadsAsOf() {
		return "history"
	}
	return "grace"
}

func timeText(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }

func (r *runner) sendLateLetters() error {
	for _, letter := range r.lateLetters {
		if err := r.deadLetter(letter.failure, letter.record); err != nil {
			return fmt.Errorf("%s\n  and it cannot be dead-lettered: %w", letter.failure.summary(), err)
		}
		r.nodes[letter.failure.Node.Index].stats.DeadLettered.Add(1)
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
	} else if n.DropsLate {
		fate = "dropped"
	}
	r.ctx.Log.Warn("Records came after their window had closed; a longer "+n.patience()+" would take them in", "node", n.Name, "late", total, "fate", fate)
}
