//go:build ci && linux

package chaos

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// A checker that cannot fail proves nothing. So here it meets real results that were doctored, and runs that break a promise.

// prepare writes a minute of input, from an hour ago.
func prepare(s *session, hasTables bool) (a *application, pipeline string) {
	a = newApplication(s, harness.New(s), 1, hasTables)
	pipeline, _ = a.writeFiles("first", stamps{1, 1, 1})
	for i := range 60 {
		a.writeTick(time.Now().Add(time.Duration(i)*time.Second-time.Hour), false)
	}
	a.writeLastTick()
	return a, pipeline
}

// audit reads all the results that there are, and lists the kinds of findings.
func (a *application) audit() []string {
	ctx, stop := context.WithCancel(a.ctx)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	reader.Go(func() { a.read(ctx) })
	a.awaitEnd()
	return a.model.kindsFound()
}

func (m *model) kindsFound() []string {
	m.giveUpOn(time.Now())
	return slices.DeleteFunc([]string{lost, repeated, wrong}, func(finding string) bool { return m.verdict(finding) == nil })
}

func TestTheCheckerFindsRepeatsOfAtLeastOnce(t *testing.T) {
	inSession(t, func(s *session) {
		a, pipeline := prepare(s, false)
		killed := a.env.Start("a", pipeline, "--set", atLeastOnce, "--set", "commit.interval.ms=3600000")
		a.env.WaitForRecords("ledger", 1)
		killed.Kill()
		a.env.Drain("a", pipeline, "--set", atLeastOnce)
		if found := a.audit(); !slices.Equal(found, []string{repeated, wrong}) {
			s.Errorf("the checker finds %q, want repeated and wrong: %v", found, a.model.examples)
		}
	})
}

func TestTheCheckerFindsDoctoredResults(t *testing.T) {
	inSession(t, func(s *session) {
		a, pipeline := prepare(s, true)
		a.env.Drain("a", pipeline)
		if found := a.audit(); len(found) > 0 {
			s.Fatalf("with no fault, the checker finds %v", a.model.examples)
		}
		results := map[string][]*kgo.Record{}
		for _, output := range outputs {
			results[output] = a.env.Read(output)
		}
		// rejudge gives the results to a new model of the same input, with others in place of one.
		rejudge := func(doctored *kgo.Record, others ...*kgo.Record) []string {
			m := newModel(1, true)
			for i, at := range a.ticks {
				m.tick(at, i == len(a.ticks)-1)
			}
			for output, records := range results {
				for _, record := range records {
					if record != doctored {
						m.judge(output, record)
						continue
					}
					for _, other := range others {
						m.judge(output, other)
					}
				}
			}
			return m.kindsFound()
		}
		if found := rejudge(nil); len(found) > 0 {
			s.Fatalf("with nothing doctored, the checker finds %q", found)
		}
		for _, c := range []struct{ output, has, field string }{
			{"ledger", payment, "sum"}, {"ledger", payment, "above"}, {"ledger", streamTimer, "count"}, {"ledger", wallTimer, "at"},
			{window, "", "sum"}, {total, "", "count"}, {viewRow, `"right":{`, "version"},
		} {
			// Only the last result of a row must come, so this is the last of its key.
			last := map[string]*kgo.Record{}
			for _, record := range results[c.output] {
				if c.output == viewRow || strings.Contains(string(record.Value), c.has) {
					last[string(record.Key)] = record
				}
			}
			record := results[c.output][slices.IndexFunc(results[c.output], func(r *kgo.Record) bool {
				return last[string(r.Key)] == r && strings.Contains(string(r.Value), c.has)
			})]
			name := `"` + c.field + `":`
			altered := harness.Record(string(record.Key), strings.Replace(string(record.Value), name, name+"1", 1))
			for want, others := range map[string][]*kgo.Record{lost: nil, repeated: {record, record}, wrong: {altered}} {
				if found := rejudge(record, others...); !slices.Contains(found, want) {
					s.Errorf("for %s in %s, the checker finds %q, want %s", record.Value, c.output, found, want)
				}
			}
		}
	})
}
