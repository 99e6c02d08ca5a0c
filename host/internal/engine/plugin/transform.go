package plugin

import (
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/runtime"
)

// A transform runs a module that was built for Redpanda Data Transforms. The module's main function is a loop that asks
// the host for batches. Between frames the guest is suspended in that host call, so to the rest of the host it is a
// processor like any other.
type transform struct {
	in *Instance

	// payloads holds each record of the frame, encoded for the guest. read counts how many of them the guest has read.
	payloads [][]byte
	read     int
	// current is the index of the record that writes belong to, or -1.
	current int
	// input holds the bytes of payloads, and output those of the reply.
	input, output []byte
	// refused is the reason for the last error code that a host call returned during the current record.
	refused string
}

// maxIdleBytes is the largest capacity of an input or output buffer that a transform reuses for the next frame.
const maxIdleBytes = 1 << 20

// errRetryLater stops a transform that needs an answer which the schema registry has not given yet. Redpanda's ABI
// has no way to tell the guest to retry, so the host starts the guest again later.
var errRetryLater = errors.New("the call must wait for the schema registry, or for a rollback")

// configure gives the guest the arguments, environment and clock that it would have in Redpanda.
func (t *transform) configure(c *runtime.InstanceConfig) error {
	in := t.in
	var refusals config.Errors
	settings := in.setup.Config
	for _, name := range settings.Fields() {
		text, single := settings.Variable(name)
		switch {
		case strings.HasPrefix(name, "REDPANDA_"):
			refusals = append(refusals, in.refusal(name, "the host sets these variables, from the sources above the node and the sinks below it; remove this one"))
		case !single:
			refusals = append(refusals, in.refusal(name, "a Redpanda transform's config is its environment, so this must be a single value; put it in quotes"))
		case strings.ContainsAny(name, "=\x00") || strings.Contains(text, "\x00"):
			refusals = append(refusals, in.refusal(name, "an environment variable can have no zero byte, and its name no ="))
		}
		c.Env = append(c.Env, name+"="+text)
	}
	if len(in.setup.Stores)+len(in.setup.Globals) > 0 && !in.setup.Global {
		refusals = append(refusals, in.refusal("", "a Redpanda transform can reach no store or global; remove them from the node"))
	}
	if refusals != nil {
		return refusals
	}

	c.Env = append(c.Env, "REDPANDA_INPUT_TOPIC="+in.setup.Topics.Input)
	for i, output := range slices.DeleteFunc(slices.Clone(in.setup.Topics.Outputs), plan.OutputTopic.IsPattern) {
		c.Env = append(c.Env, fmt.Sprintf("REDPANDA_OUTPUT_TOPIC_%d=%s", i, output.Topic))
	}
	c.Args, c.Clock = []string{in.Version.Plugin.Name}, t.clock
	return nil
}

func (t *transform) clock() time.Time {
	if t.current < 0 {
		return time.Now()
	}
	return time.UnixMilli(t.in.frame.Records[t.current].Timestamp)
}

// start runs the guest until it asks for its first batch.
func (t *transform) start() error {
	in := t.in
	in.Manifest.Global = plan.FillsNever
	err := t.resume()
	switch {
	case errors.Is(err, errRetryLater):
		return errRetryLater
	case err != nil:
		return in.startFailure(err)
	}
	return nil
}

func (t *transform) resume() error {
	err := t.in.guest.Resume()
	if fault, failed := errors.AsType[*runtime.Fault](err); failed && t.refused != "" {
		fault.Message += "; before that, " + t.refused
	}
	return err
}

// reset clears the transform for a new guest, or a new frame.
func (t *transform) reset() {
	if cap(t.input) > maxIdleBytes || cap(t.output) > maxIdleBytes {
		t.payloads, t.input, t.output = nil, nil, nil
	}
	t.payloads, t.input, t.output = t.payloads[:0], t.input[:0], t.output[:0]
	t.read, t.current, t.refused = 0, -1, ""
}

// exchange is Instance.exchange for a transform.
func (t *transform) exchange(frame *Frame) error {
	t.reset()
	var unreadable error
	for i := range frame.Records {
		r := &frame.Records[i]
		value := r.Value
		switch {
		case r.Kind == abi.KindNull:
			value = nil
		case r.Kind == abi.KindDocument:
			value, unreadable = document.AppendJSON(nil, value)
		case value == nil:
			value = []byte{}
		}
		if unreadable != nil {
			break
		}
		start := len(t.input)
		t.input = appendPayload(t.input, r.Key, value, r.Headers)
		t.payloads = append(t.payloads, t.input[start:])
	}
	if len(t.payloads) > 0 {
		if err := t.resume(); err != nil {
			return err
		}
	}
	if unreadable != nil {
		failure := t.answer(len(t.payloads))
		failure.Status, failure.Value = abi.StatusError, []byte("a transform reads a document as JSON: "+unreadable.Error())
	}
	return nil
}

// answer adds an entry to the reply, for the record at index.
func (t *transform) answer(index int) *Record {
	input := &t.in.frame.Records[index]
	t.in.reply = append(t.in.reply, Record{Timestamp: input.Timestamp, Target: input.Target})
	r := &t.in.reply[len(t.in.reply)-1]
	r.inherit(input, uint16(index))
	return r
}

// destination finds the output that leads to a topic. An empty topic means the first output that is not a pattern.
func (t *transform) destination(topic string) (plan.OutputTopic, bool) {
	for _, output := range t.in.setup.Topics.Outputs {
		if output.Topic == topic || topic == "" && !output.IsPattern() {
			return output, true
		}
	}
	for _, output := range t.in.setup.Topics.Outputs {
		if matched, _ := path.Match(output.Topic, topic); matched && validTopic.MatchString(topic) {
			output.Topic = topic
			return output, true
		}
	}
	return plan.OutputTopic{}, topic == ""
}

// refuse answers a host call with an error code. The guest learns only the code, so the reason goes to the log.
func (t *transform) refuse(a args, code int, format string, values ...any) error {
	t.refused = guestText(fmt.Appendf(nil, format, values...))
	t.in.logLine(slog.LevelWarn, fmt.Appendf(nil, "(got the error code %d, since %s)", code, t.refused))
	a.result(code)
	return nil
}
