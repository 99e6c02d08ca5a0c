//go:build !wasm

package plugintest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugintest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// setup is the plugin of the current test.
var setup func(*processor.Setup) (processor.Func, error)

func init() {
	processor.Register(func(s *processor.Setup) (processor.Func, error) { return setup(s) })
}

func wantKeys(t *testing.T, want ...string) func([]plugintest.Emitted, error) {
	return func(out []plugintest.Emitted, err error) {
		t.Helper()
		var got []string
		for _, r := range out {
			got = append(got, string(r.Key))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestScan(t *testing.T) {
	entries := map[string]value.Value{}
	var numbered []string
	for i := range 100 {
		numbered = append(numbered, fmt.Sprintf("n%02d", i))
	}
	for _, key := range append([]string{"", "a", "a\x00", "a\xff", "b", "\xff\xff"}, numbered...) {
		entries[key] = value.Raw(nil)
	}
	for _, tc := range []struct {
		r    processor.Range
		want []string
	}{
		{processor.Range{Prefix: []byte("n")}, numbered},
		{processor.Range{To: []byte("b")}, []string{"", "a", "a\x00", "a\xff"}},
		{processor.Range{To: []byte{}}, nil},
		{processor.Range{Prefix: []byte("a\xff")}, []string{"a\xff"}},
		{processor.Range{Prefix: []byte("\xff")}, []string{"\xff\xff"}},
		{processor.Range{Prefix: []byte("n"), From: []byte("n97"), To: []byte("z")}, numbered[97:]},
	} {
		setup = func(s *processor.Setup) (processor.Func, error) {
			table, err := s.Global("table")
			return func(c *processor.Context, _ *plugin.Record) error {
				for key := range table.Scan(tc.r) {
					c.Emit(&plugin.Record{Key: key})
				}
				return nil
			}, err
		}
		host := plugintest.Host{Globals: plugintest.Tables{"table": entries}}
		want := slices.Clone(tc.want)
		wantKeys(t, want...)(host.Process(plugin.Record{}))
		tc.r.Reverse = true
		slices.Reverse(want)
		wantKeys(t, want...)(host.Process(plugin.Record{}))
	}
}

func TestAFailedRecordLeavesNothing(t *testing.T) {
	setup = func(s *processor.Setup) (processor.Func, error) {
		store, err := s.Store("s")
		return func(c *processor.Context, r *plugin.Record) error {
			store.Put(r.Key, r.Value)
			store.Delete([]byte("kept"))
			c.SetTimer(processor.Timer{Clock: processor.ClockWall})
			plugin.AddToCounter("seen", 1)
			plugin.SetGauge("level", 1)
			c.Emit(r)
			return errors.New("refused")
		}, err
	}
	host := plugintest.Host{Stores: plugintest.Tables{"s": {"kept": plugintest.JSON("1")}}}
	out, err := host.Process(plugintest.Record("k", "2"))
	if got := fmt.Sprint(out, err, host.Stores, host.Counters, host.Gauges); got != "[] refused map[s:map[kept:1]] map[] map[]" {
		t.Errorf("got %s", got)
	}
	wantKeys(t)(host.Wait(time.Hour))
}

func TestTimersAndSchedules(t *testing.T) {
	setup = func(s *processor.Setup) (processor.Func, error) {
		s.OnTimer(func(c *processor.Context, timer processor.Timer) error {
			c.Emit(&plugin.Record{Key: fmt.Appendf(nil, "%s@%d", timer.Key, timer.Due)})
			return nil
		})
		var once processor.Schedule
		once = s.Every(processor.ClockWall, time.Second, func(c *processor.Context, now int64) error {
			c.CancelSchedule(once)
			c.Emit(&plugin.Record{Key: fmt.Appendf(nil, "tick@%d", now)})
			return nil
		})
		s.AdvanceWatermarkWhenIdle(time.Minute)
		return func(c *processor.Context, r *plugin.Record) error {
			c.SetTimer(processor.Timer{Clock: processor.ClockWatermark, Due: r.Timestamp + 10, Key: r.Key})
			c.CancelTimer(processor.Timer{Clock: processor.ClockWatermark, Due: 10, Key: []byte("cancelled")})
			c.AdvanceWatermark(c.StreamTime())
			return nil
		}, nil
	}
	at := func(key string, timestamp int64) plugin.Record {
		return plugin.Record{Key: []byte(key), Timestamp: timestamp}
	}
	host := plugintest.Host{Stores: plugintest.Tables{"s": nil}}
	wantKeys(t)(host.Process(at("b", 0), at("a", 0), at("cancelled", 0), at("c", 9)))
	wantKeys(t, "a@10", "b@10")(host.Process(at("d", 10)))
	wantKeys(t, "tick@3500")(host.Wait(3500 * time.Millisecond))
	wantKeys(t, "c@19", "d@20")(host.Wait(time.Minute))
}

func TestHeadersKeepOrderRepeatsAndNull(t *testing.T) {
	headers := plugin.Headers(nil).With("a", []byte("1")).With("gone", nil).With("null", nil).With("a", []byte{}).Without("gone")
	var got []string
	for name, data := range headers.All() {
		got = append(got, fmt.Sprintf("%s=%#v", name, data))
	}
	if want := "a=[]byte{0x31} null=[]byte(nil) a=[]byte{}"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if last, ok := headers.Get("a"); !ok || len(last) != 0 {
		t.Errorf("got %q, %v; want the last header", last, ok)
	}
}

func TestFindSchema(t *testing.T) {
	setup = func(*processor.Setup) (processor.Func, error) {
		return func(c *processor.Context, r *plugin.Record) error {
			schema, err := plugin.FindSchema(plugin.SchemaQuery{Subject: string(r.Key)})
			c.Emit(&plugin.Record{Key: []byte(schema.Text)})
			return err
		}, nil
	}
	answers := map[string]error{"slow": plugin.ErrRetry, "absent": errors.New("no such subject")}
	host := plugintest.Host{FindSchema: func(q plugin.SchemaQuery) (plugin.Schema, error) {
		return plugin.Schema{Text: "schema-of-" + q.Subject}, answers[q.Subject]
	}}
	wantKeys(t, "schema-of-known")(host.Process(plugintest.Record("known", "1")))
	for subject, want := range answers {
		if _, err := host.Process(plugintest.Record(subject, "1")); err == nil || err.Error() != want.Error() {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestSetupErrors(t *testing.T) {
	setup = func(s *processor.Setup) (processor.Func, error) {
		_, err := s.Store("cards")
		return nil, err
	}
	var host plugintest.Host
	if _, err := host.Process(); err == nil || err.Error() != "the node needs stores: [cards]" {
		t.Errorf("got %v", err)
	}
	if _, err := host.Deserialize(nil); err == nil || !strings.Contains(err.Error(), "deserializer.Register") {
		t.Errorf("got %v", err)
	}
}
