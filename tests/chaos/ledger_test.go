//go:build ci

package chaos

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// The pipeline keeps a ledger in its own state. Each key gets up to eight
// records, and each of them adds one to a base-64 digit of its own in the key's
// sum. A sum thus says how often each single record was applied, and a repeat
// cannot hide a loss.
const pipelineText = `
settings:
  num.stream.threads: 2
  num.standby.replicas: 1
  commit.interval.ms: 200
  session.timeout.ms: 3000
  heartbeat.interval.ms: 300
  transaction.timeout.ms: 4000
  statestore.cache.max.bytes: 4194304
  repartition.purge.interval.ms: 1000
  state.cleanup.delay.ms: 10000
sources:
  in: {topic: "{{in}}", value: json}
processors:
  keyed: {from: in, plugin: rekey, config: {key: key}}
  ledger: {from: keyed, repartition: true, plugin: aggregate, stores: [ledger], config: {fields: {n: count, sum: sum(weight)}}}
sinks:
  copy: {from: in, topic: "{{copy}}", value: json}
  out: {from: ledger, topic: "{{out}}", value: json}
`

const (
	slots     = 8
	digitBits = 6
	// stride is how far apart the records of a key are, so that faults come between them.
	stride = 25_000
)

var (
	errMissing    = errors.New("missing")
	errRepeated   = errors.New("repeated")
	errMiscounted = errors.New("miscounted")
)

func place(id int) (key, slot int) {
	return id/(stride*slots)*stride + id%stride, id / stride % slots
}

func inputRecord(env *harness.Env, id int) *kgo.Record {
	key, slot := place(id)
	value := fmt.Appendf(nil, `{"key":"%d","weight":%d}`, key, int64(1)<<(digitBits*slot))
	return &kgo.Record{Topic: env.Topic("in"), Key: strconv.AppendInt(nil, int64(id), 10), Value: value}
}

// findings counts each kind of fault, and keeps its first example.
type findings struct {
	counts   map[error]int
	examples map[error]string
}

func (f *findings) note(kind error, format string, args ...any) {
	if f.counts[kind]++; f.counts[kind] == 1 {
		f.examples[kind] = fmt.Sprintf(format, args...)
	}
}

func (f *findings) tally(times, id int, where string) {
	if times == 0 {
		f.note(errMissing, "record %d is not in %s", id, where)
	} else if times > 1 {
		f.note(errRepeated, "record %d is in %s %d times", id, where, times)
	}
}

// verdict is nil when there is no finding of those kinds.
func (f *findings) verdict(kinds ...error) (err error) {
	for _, kind := range kinds {
		if f.counts[kind] > 0 {
			err = errors.Join(err, fmt.Errorf("%d %w, such as: %s", f.counts[kind], kind, f.examples[kind]))
		}
	}
	return err
}

func (f *findings) atLeastOnce() error { return f.verdict(errMissing) }
func (f *findings) exactlyOnce() error { return f.verdict(errMissing, errRepeated, errMiscounted) }

// audit reads both outputs with a read_committed consumer of its own.
func audit(t *testing.T, env *harness.Env, records int) *findings {
	t.Helper()
	f := &findings{counts: map[error]int{}, examples: map[error]string{}}
	number := func(record *kgo.Record) int {
		n, err := strconv.Atoi(string(record.Key))
		harness.Check(t, err)
		return n
	}

	copies := make([]int, records)
	env.Scan("copy", func(record *kgo.Record) { copies[number(record)]++ })

	type entry struct{ N, Sum int64 }
	last := map[int]entry{}
	env.Scan("out", func(record *kgo.Record) {
		var e entry
		harness.Check(t, json.Unmarshal(record.Value, &e))
		key := number(record)
		var digits int64
		for slot := range slots {
			digits += digit(e.Sum, slot)
		}
		if e.N != last[key].N+1 || e.N != digits {
			f.note(errMiscounted, "key %d has %s after the count %d", key, record.Value, last[key].N)
		}
		last[key] = e
	})

	for id := range records {
		key, slot := place(id)
		f.tally(copies[id], id, "the copy")
		f.tally(int(digit(last[key].Sum, slot)), id, "its key's last sum")
	}
	return f
}

func digit(sum int64, slot int) int64 { return sum >> (digitBits * slot) & (1<<digitBits - 1) }

// settle waits until all input is committed, and all that came of it can be read.
func settle(t *testing.T, env *harness.Env) {
	t.Helper()
	for _, topic := range []string{"in", "ledger-repartition", "copy", "out"} {
		harness.Eventually(t, func() error {
			ends, err := env.Admin.ListEndOffsets(t.Context(), env.Topic(topic))
			for partition, stable := range env.EndOffsets(topic) {
				if end := ends[env.Topic(topic)][partition].Offset; stable < end {
					return fmt.Errorf("%s[%d] has an open transaction at offset %d", topic, partition, stable)
				}
			}
			return cmp.Or(err, ends.Error())
		})
		if topic == "in" || topic == "ledger-repartition" {
			env.WaitCommitted(topic)
		}
	}
}

// A checker that cannot fail proves nothing, so here it meets real runs that
// break each promise.
func TestCheckerFailsWhenTheGuaranteeIsWeakened(t *testing.T) {
	const records = 1000
	prepare := func(t *testing.T) (*harness.Env, string) {
		env := harness.New(t)
		env.CreateTopics(1, "in", "copy", "out")
		var inputs []*kgo.Record
		for id := range records {
			inputs = append(inputs, inputRecord(env, id))
		}
		env.Produce("in", inputs...)
		return env, env.Pipeline(pipelineText)
	}

	t.Run("at least once is not exactly once", func(t *testing.T) {
		env, pipeline := prepare(t)
		killed := env.Start("a", pipeline, "--set", "processing.guarantee=at_least_once", "--set", "commit.interval.ms=3600000")
		env.WaitForRecords("out", records)
		killed.Kill()
		env.Drain("a", pipeline, "--set", "processing.guarantee=at_least_once")
		f := audit(t, env, records)
		harness.Check(t, f.atLeastOnce())
		if err := f.exactlyOnce(); !errors.Is(err, errRepeated) || !errors.Is(err, errMiscounted) {
			t.Errorf("the checker says %v, want repeats and wrong counts", err)
		}
	})

	t.Run("skipped input is not at least once", func(t *testing.T) {
		env, pipeline := prepare(t)
		env.Drain("a", pipeline, "--set", "auto.offset.reset=latest")
		if err := audit(t, env, records).atLeastOnce(); !errors.Is(err, errMissing) {
			t.Errorf("the checker says %v, want missing records", err)
		}
	})
}
