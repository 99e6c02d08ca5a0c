package task

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Doubts is what a thread has learnt of a topic whose broker has refused a batch.
type Doubts interface {
	// Cover reports whether the broker may refuse out.
	Cover(out *topiclog.Output) bool
	// Try sends out alone, and waits for the answer.
	Try(out *topiclog.Output) *topiclog.Refusal
	// Retract makes sure that what has been sent is not committed.
	Retract()
}

// errRefused ends an attempt when the broker has refused an output. The next attempt then fails at that output's sink.
var errRefused = errors.New("the broker has refused an output")

// watchedOutput is an output that is staged for a topic with Doubts.
type watchedOutput struct {
	doubts Doubts
	// index is the output's index in RecordCollector.staged. place identifies it by its sink and its number there.
	index   int
	place   skip
	doubted bool
}

// answers records which outputs of the current input were written or refused, before the input's attempt was kept.
type answers struct {
	written map[skip]bool
	refused map[skip]refusedOutput
	// retract is nil unless something was written.
	retract func()
}

type refusedOutput struct {
	*topiclog.Refusal
	output topiclog.Output
}

// stageWatched stages an output for a topic with doubts. Place says which record of its sink it is.
func (r *runner) stageWatched(doubts Doubts, place skip, record *plugin.Record, output topiclog.Output) error {
	out := &output
	// A version on trial (see tryPrevious) may give a different output, which the broker might accept.
	if refused, found := r.answers.refused[place]; found && (!r.onTrial || reflect.DeepEqual(refused.output, output)) {
		return refuse(record, StageProduce, place.node.Node, nil, "topic %s does not take the output: %v %s", out.Topic, refused.Err, hintFor(refused.Reason, out))
	}
	if r.answers.written[place] {
		return nil
	}
	doubted := doubts.Cover(out)
	if doubted {
		// Shorten the batch until this output's input runs alone.
		r.last = min(r.last, max(0, record.Input-1))
	}
	r.collector.watched = append(r.collector.watched, watchedOutput{doubts, len(r.collector.staged), place, doubted})
	r.collector.stage(out)
	return nil
}

func hintFor(reason topiclog.Reason, out *topiclog.Output) string {
	switch {
	case reason == topiclog.TooLarge:
		return fmt.Sprintf("It takes %d bytes; see the topic's max.message.bytes.", out.Size())
	case reason == topiclog.BadTimestamp:
		return fmt.Sprintf("Its time is %s; see the topic's message.timestamp settings.", timeText(out.Timestamp))
	case out.Key == nil:
		return "It has a null key, which a compacted topic does not take."
	}
	return "See the broker's log."
}

// tryDoubted sends the doubted outputs of an attempt that is about to be kept, and waits for each answer. To keep the
// order, it also sends the earlier outputs for topics with Doubts.
func (r *runner) tryDoubted() error {
	watched := r.collector.watched
	for len(watched) > 0 && !watched[len(watched)-1].doubted {
		watched = watched[:len(watched)-1]
	}
	if len(watched) > 0 && r.answers.written == nil {
		r.answers = answers{written: map[skip]bool{}, refused: map[skip]refusedOutput{}}
	}
	for _, w := range watched {
		out := &r.collector.staged[w.index]
		if !w.doubts.Cover(out) {
			r.collector.producer.Send(out)
		} else if refusal := w.doubts.Try(out); refusal != nil {
			copied := *out
			copied.Key, copied.Value, copied.Headers = bytes.Clone(out.Key), bytes.Clone(out.Value), bytes.Clone(out.Headers)
			r.answers.refused[w.place] = refusedOutput{refusal, copied}
			return errRefused
		}
		r.answers.written[w.place], r.answers.retract, out.Topic = true, w.doubts.Retract, ""
	}
	return nil
}

// forgetAnswers runs after each piece of work. If outputs were written for an input that was then not kept, it retracts
// them, so that they are not committed.
func (r *runner) forgetAnswers() {
	if r.answers.retract != nil {
		r.answers.retract()
	}
	r.answers = answers{}
}
