package task

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// Stage is the step at which a record failed.
type Stage string

// The stages, as error handlers see them.
const (
	StageDeserialize Stage = "deserialize"
	StageTimestamp   Stage = "timestamp"
	StageProcess     Stage = "process"
	StageSerialize   Stage = "serialize"
	StageProduce     Stage = "produce"
)

// Failure is a record that a node could not handle. As an error, it is one
// whose handler chose to stop.
type Failure struct {
	plugin.Fault
	Stage Stage
	Node  *plan.Node
	// Slot is nil when the host itself refused the record.
	Slot *plan.Slot
	// ordinal is how many records the node had received in the attempt, including the failed one.
	ordinal int
	// advice is set when the record is not at fault. The application then stops, whatever the handler.
	advice string
	// unskippable, unless empty, says why skipping the record would leave the results wrong for good.
	unskippable string
	// letter is set if the input's other effects must be kept. It holds only the record that the failing node got.
	letter *letter.Letter

	// The rest is set as the failure goes to its handler. Topic is empty for a
	// timer or punctuation. Key and Value are cut to excerptSize.
	Topic      string
	Partition  int32
	Offset     int64
	Key, Value Excerpt
	WallTime   int64
	Verdict    abi.Status
}

const excerptSize = 1024

// failure wraps a plugin's fault in a Failure of node. It returns any other error unchanged, as an error of the host.
func failure(err error, stage Stage, node *plan.Node, slot *plan.Slot) error {
	if fault, isFault := errors.AsType[*plugin.Fault](err); isFault {
		return &Failure{Fault: *fault, Stage: stage, Node: node, Slot: slot}
	}
	return err
}

// refuse returns a Failure for a fault that the host, and not a plugin, has found in record.
func refuse(record *plugin.Record, stage Stage, node *plan.Node, slot *plan.Slot, format string, args ...any) *Failure {
	fault := plugin.Fault{Kind: plugin.KindError, Message: fmt.Sprintf(format, args...), Input: record.Input}
	return &Failure{Fault: fault, Stage: stage, Node: node, Slot: slot}
}

// Plugin names the plugin that failed, or is empty.
func (f *Failure) Plugin() string {
	if f.Slot == nil {
		return ""
	}
	return f.Slot.Plugin.Name
}

// WithoutData describes the failure without its message, in which a plugin or the host may quote the record.
func (f *Failure) WithoutData() string {
	who, where := "the record was refused", fmt.Sprintf("at %s[%d] offset %d", f.Topic, f.Partition, f.Offset)
	if f.Slot != nil {
		who = "plugin " + f.Plugin() + " failed"
	}
	if f.Topic == "" {
		where = fmt.Sprintf("on a timer or punctuation in partition %d", f.Partition)
	}
	return fmt.Sprintf("%s: %s %s", f.Node.Label, who, where)
}

// summary is the failure with no stack and no advice.
func (f *Failure) summary() error {
	return logging.QuotingData(fmt.Errorf("%s: %s", f.WithoutData(), logging.Printable(f.Message)), f.WithoutData())
}

func (f *Failure) Error() string {
	text := f.summary().Error()
	for _, function := range f.Stack {
		text += "\n    at " + logging.Printable(function)
	}
	if f.advice != "" {
		return text + "\n  " + f.advice
	}
	if handler := f.Node.OnError.Plugin.Name; handler != "fail" {
		return text + "\n  its handler " + handler + " chose to stop"
	}
	return text + "\n  to go on past bad records, set on_error: skip or on_error: dead-letter"
}

// stopCause is an error that arose while a Failure was being handled.
type stopCause struct {
	failure *Failure
	error
}

func (s stopCause) Unwrap() error { return s.error }

// FailureBehind returns the failed record that has led to err, or nil.
func FailureBehind(err error) *Failure {
	if cause, is := errors.AsType[stopCause](err); is {
		return cause.failure
	}
	f, _ := errors.AsType[*Failure](err)
	return f
}

// handle asks the failing node's handler about raw, the first input of b as it was read, and applies the verdict. It
// returns nil if the task may go on. The function again repeats the attempt, for a trial of a previous version.
func (r *runner) handle(f *Failure, b *batch, raw plugin.Record, again func() error) error {
	f.Topic, f.Partition, f.Offset, f.WallTime = b.topic, b.partition, raw.Offset, r.wallTime
	if f.Slot == nil {
		// The host's message may quote keys and topics, which a plugin may have built from secrets in its config.
		f.Message = r.ctx.Plugins[f.Node.OnError.ID].Redact(f.Message)
	}
	f.Key, f.Value = ExcerptOf(raw.Key, excerptSize), ExcerptOf(raw.Value, excerptSize)
	err := r.askHandler(f, raw)
	if errors.Is(err, errRetry) {
		return err
	}
	if r.replaying != nil && f.Verdict != abi.StatusSkip {
		// A replay request cannot be withdrawn, so stopping here would stop the application again at every start.
		f.Verdict, err = abi.StatusDeadLetter, nil
	}
	if f.unskippable != "" && (f.Verdict == abi.StatusSkip || f.Verdict == abi.StatusDeadLetter && f.letter != nil) {
		f.Verdict, f.advice = abi.StatusError, f.unskippable
	}
	if err := r.judge(f, raw, again); err != nil {
		return err
	}
	if f.Slot != nil {
		r.ctx.Plugins[f.Slot.ID].Version.Stats.Errors.Add(1)
	}
	r.ctx.Stats.remember(f)
	if err != nil {
		return stopCause{f, fmt.Errorf("%w\n  then its handler %s failed too: %w", f.summary(), f.Node.OnError.Plugin.Name, err)}
	}

	// The cost is normally counted at the end of an attempt, but a source whose records all fail never makes one.
	r.nodes[f.Node.Index].countCost()
	stats, message := r.nodes[f.Node.Index].stats, "Skipped a record"
	switch f.Verdict {
	case abi.StatusSkip:
		stats.Skipped.Add(1)
	case abi.StatusDeadLetter:
		l := r.letterOf(b, 0)
		if f.letter != nil {
			l = *f.letter
		}
		if err := r.deadLetter(f, l); err != nil {
			return stopCause{f, fmt.Errorf("%w\n  and it cannot be dead-lettered: %w", f.summary(), err)}
		}
		stats.DeadLettered.Add(1)
		message = "Dead-lettered a record"
	default:
		return f
	}
	if stats.failureLog.allow(r.wallTime, 20) {
		attrs := []any{"node", f.Node.Name, "plugin", f.Plugin(), "topic", f.Topic, "partition", f.Partition, "offset", f.Offset, "error", f.Message}
		if len(f.Stack) > 0 {
			attrs = append(attrs, "stack", strings.Join(f.Stack, " < "))
		}
		r.ctx.Log.Warn(message, attrs...)
	}
	return nil
}

func (r *runner) askHandler(f *Failure, raw plugin.Record) error {
	f.Verdict = abi.StatusError
	if f.advice != "" {
		return nil
	}
	detail, err := document.Marshal(struct {
		Stage   Stage            `cbor:"stage"`
		Kind    plugin.FaultKind `cbor:"kind"`
		Message string           `cbor:"message"`
		Node    string           `cbor:"node"`
		Plugin  string           `cbor:"plugin"`
	}{f.Stage, f.Kind, strings.ToValidUTF8(f.Message, "\uFFFD"), f.Node.Name, f.Plugin()})
	if err != nil {
		return err
	}
	frame := plugin.Frame{Topic: f.Topic, Partition: f.Partition, WallTime: r.wallTime, Records: []plugin.Record{raw}, Detail: detail}
	reply, err := r.call(f.Node.OnError, frame, nil)
	if err != nil {
		// As with any other plugin, a fault of the handler counts only if it happens again.
		reply, err = r.call(f.Node.OnError, frame, nil)
	}
	switch {
	case err != nil:
		return errors.New(logging.Printable(err.Error()))
	case reply.RetryAt >= 0:
		return errRetry
	case reply.Records[0].Status == abi.StatusResult:
		return errors.New("it answered with status 0, which is no verdict")
	}
	f.Verdict = reply.Records[0].Status
	return nil
}
