// Package failover tests crashes, lost answers, rebalances and damaged disks, one at a time.
package failover

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	atLeastOnce = "at_least_once"
	v2          = "exactly_once_v2"
	alpha       = "exactly_once_alpha"

	dropped = "Dropping"
	running = "All tasks of the thread are running"
	// shortSession is for tests that wait for an eviction.
	shortSession = "session.timeout.ms=1500"
	// noCache has every commit followed by a checkpoint.
	noCache = "statestore.cache.max.bytes=0"
)

const counting = `
settings:
  commit.interval.ms: 50
  heartbeat.interval.ms: 100
sources:
  in: {topic: "{{in}}", value: json}
processors:
  counts: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: counts, topic: "{{out}}", value: json}
`

// app is an application that counts keys, and what it has been sent.
type app struct {
	*harness.Env
	t        testing.TB
	pipeline string
	settings []string
	// proxy serves the instances of startBehindProxy.
	proxy *proxy.Proxy
	// padding makes keys longer.
	padding int
	sent    map[string]int
}

func newApp(t testing.TB, guarantee string, partitions int32, settings ...string) *app {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	env := harness.New(t)
	env.CreateTopics(partitions, "in", "out")
	return &app{
		Env: env, t: t, pipeline: env.Pipeline(counting), settings: append(settings, "processing.guarantee="+guarantee),
		proxy: proxy.New(t, env.Brokers), sent: map[string]int{},
	}
}

func under(t *testing.T, guarantees []string, test func(t *testing.T, guarantee string)) {
	t.Parallel()
	for _, guarantee := range guarantees {
		t.Run(guarantee, func(t *testing.T) { test(t, guarantee) })
	}
}

var exactlyOnce, allGuarantees = []string{v2, alpha}, []string{v2, alpha, atLeastOnce}

func (a *app) start(name string, settings ...string) *harness.Process {
	var args []string
	for _, setting := range append(settings, a.settings...) {
		args = append(args, "--set", setting)
	}
	return a.Start(name, a.pipeline, args...)
}

func (a *app) startBehindProxy(name string) *harness.Process {
	return a.start(name, "bootstrap.servers="+a.proxy.Address)
}

// send produces one record for each of the first keys.
func (a *app) send(keys int) {
	a.t.Helper()
	records := make([]*kgo.Record, keys)
	for i := range records {
		key := strconv.Itoa(i) + strings.Repeat(".", a.padding)
		records[i] = harness.Record(key, "{}")
		a.sent[key]++
	}
	a.Produce("in", records...)
}

// expectExact waits for the input to be committed. Each key's outputs must then
// count from one up to what was sent.
func (a *app) expectExact() {
	a.t.Helper()
	a.WaitCommitted("in")
	total, seen := 0, map[string]int{}
	for _, n := range a.sent {
		total += n
	}
	for _, record := range a.WaitForRecords("out", total) {
		key := string(record.Key)
		if seen[key]++; string(record.Value) != countOf(seen[key]) || seen[key] > a.sent[key] {
			a.t.Fatalf("output %d of key %.10q is %s, and %d were sent", seen[key], key, record.Value, a.sent[key])
		}
	}
}

// findOutput is an error unless some output has that value.
func (a *app) findOutput(value string) error {
	if values := harness.Values(a.Read("out")); !slices.Contains(values, value) {
		return fmt.Errorf("the outputs %q lack %s", values, value)
	}
	return nil
}

func countOf(n int) string { return fmt.Sprintf(`{"n":%d}`, n) }

// round sends keys, and expects them counted.
func (a *app) round(keys int) {
	a.t.Helper()
	a.send(keys)
	a.expectExact()
}

// intercept shows handle each request but those for the history of swaps. An
// instance writes that in the background, so they come at no fixed point.
func (a *app) intercept(handle func(*proxy.Exchange)) {
	a.proxy.Intercept(func(e *proxy.Exchange) {
		if !strings.HasPrefix(e.ClientID, a.App+"-plugins") {
			handle(e)
		}
	})
}

// on has act deal with the nth request of that kind from now. The result waits until it has.
func (a *app) on(nth int32, key kmsg.Key, act func(*proxy.Exchange)) (wait func()) {
	var seen atomic.Int32
	done := a.newEvent()
	a.intercept(func(e *proxy.Exchange) {
		if e.Key == key && seen.Add(1) == nth {
			act(e)
			done.fire()
		}
	})
	return done.await
}

// event happens once, and at the latest when the test ends.
type event struct {
	t     testing.TB
	fired chan struct{}
	fire  func()
}

func (a *app) newEvent() *event {
	e := &event{t: a.t, fired: make(chan struct{})}
	e.fire = sync.OnceFunc(func() { close(e.fired) })
	a.t.Cleanup(e.fire)
	return e
}

// await is for the test's own goroutine.
func (e *event) await() {
	e.t.Helper()
	select {
	case <-e.fired:
	case <-time.After(harness.Patience):
		e.t.Fatal("the awaited request never came")
	}
}

var restoring = regexp.MustCompile(`Restoring task .*offsets=(\d+)`)

// restoredOffsets is how much of its changelogs the active tasks in a log set out to read.
func restoredOffsets(log string) (sum int64) {
	for _, match := range restoring.FindAllStringSubmatch(log, -1) {
		n, _ := strconv.ParseInt(match[1], 10, 64)
		sum += n
	}
	return sum
}

// waitForLogAfter waits for text to be logged after the first skip bytes.
func waitForLogAfter(t testing.TB, p *harness.Process, skip int, text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !strings.Contains(p.Log()[skip:], text) {
			return fmt.Errorf("%s has not logged %q", p, text)
		}
		return nil
	})
}
