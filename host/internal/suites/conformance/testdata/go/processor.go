package main

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

type guest struct {
	setup     plugin.Setup
	notes     processor.Store
	rates     processor.Global
	schedules []processor.Schedule
}

func newProcessor(s *processor.Setup) (processor.Func, error) {
	config, err := readConfig(&s.Setup)
	notes, notesErr := s.Store("notes")
	rates, ratesErr := s.Global("rates")
	g := &guest{setup: s.Setup, notes: notes, rates: rates}

	s.OnTimer(func(c *processor.Context, t processor.Timer) error {
		return answer(c, &plugin.Record{Key: t.Key, Timestamp: t.Due}, map[string]processor.Clock{"clock": t.Clock})
	})
	if config.Every > 0 {
		for i, clock := range []processor.Clock{processor.ClockStream, processor.ClockWall} {
			tick := func(c *processor.Context, now int64) error {
				return answer(c, &plugin.Record{Timestamp: now}, map[string]int{"schedule": i})
			}
			g.schedules = append(g.schedules, s.Every(clock, time.Duration(config.Every)*time.Millisecond, tick))
		}
	}
	if config.Idle > 0 {
		s.AdvanceWatermarkWhenIdle(time.Duration(config.Idle) * time.Millisecond)
	}
	if config.Declare {
		err = errors.Join(err, s.Declare(processor.Manifest{
			Keys: processor.KeysChanged, KeyPath: []string{"a", "b"}, Takes: processor.Events, Gives: processor.Table, Outputs: []string{}, Global: processor.FillsResults,
			KeepsTime: true, Delay: 5, AnyOrder: true, SilentTimers: true, KeyFrom: "a.b, in capitals",
			Stores: []processor.StoreUse{{
				By: processor.ByPath, Path: []string{"id"}, Access: processor.AccessExclusive, Layout: "notes", History: 7,
				Meaning: map[string]string{"window": "size 1h", "field größe": "max(größe)"},
			}, {By: processor.ByPath, Path: []string{}}},
		}))
	}
	if config.Table {
		err = errors.Join(err, s.Declare(processor.Manifest{
			Takes: processor.Changes, Gives: processor.Table, Rows: processor.RowsNamed, KeepsTable: true, NeedsValues: true,
		}))
	}
	return g.process, errors.Join(err, notesErr, ratesErr)
}

func answerValue(c *processor.Context, r *plugin.Record, v value.Value) {
	c.Emit(&plugin.Record{Key: r.Key, Value: v, Timestamp: r.Timestamp})
}

func answer[T any](c *processor.Context, r *plugin.Record, x T) error {
	v, err := value.Encode(x)
	answerValue(c, r, v)
	return err
}

func (g *guest) process(c *processor.Context, r *plugin.Record) error {
	op, _ := r.Headers.Get("op")
	switch string(op) {
	case "":
		c.Emit(r)
	case "describe":
		return answer(c, r, struct {
			Parent     string `doc:"parent"`
			Topic      string `doc:"topic"`
			Partition  int32  `doc:"partition"`
			Offset     int64  `doc:"offset"`
			StreamTime int64  `doc:"stream_time"`
			WallTime   int64  `doc:"wall_time"`
		}{c.Parent(), r.Origin.Topic, r.Origin.Partition, r.Origin.Offset, c.StreamTime(), c.WallTime()})
	case "setup":
		return answer(c, r, struct {
			Plugin string      `doc:"plugin"`
			Node   string      `doc:"node"`
			Config value.Value `doc:"config"`
		}{g.setup.Plugin, g.setup.Node, g.setup.Config})
	case "copy":
		out := plugin.Record{Key: bytes.Clone(r.Key), Value: r.Value.Clone(), Timestamp: r.Timestamp + 1}
		for name, data := range r.Headers.Without("op").All() {
			out.Headers = out.Headers.With(name, data)
		}
		out.Headers = out.Headers.With("copied", []byte("yes"))
		c.Emit(&out)
	case "put":
		g.notes.Put(r.Key, r.Value)
	case "delete":
		g.notes.Delete(r.Key)
	case "get":
		answerValue(c, r, g.notes.Get(r.Key))
	case "global_get":
		answerValue(c, r, g.rates.Get(r.Key))
	case "fail":
		g.notes.Put(r.Key, r.Value)
		c.Emit(r)
		return errors.New(string(r.Value.Data()))
	case "panic":
		panic(string(r.Value.Data()))
	case "bug":
		c.EmitTo(string(r.Key[99]), r)
	case "old":
		switch old := c.Old(); {
		case old != nil:
			c.Emit(old)
		case c.IsChange():
			answerValue(c, r, value.Raw([]byte("new")))
		default:
			answerValue(c, r, value.Raw([]byte("event")))
		}
	case "row":
		c.EmitRow(r.Value.Data(), r)
		c.Settle(r.Key, r.Value.Data())
	case "resume":
		var position value.Value
		if c.ResumedAt() != nil {
			position = value.Raw(c.ResumedAt())
		}
		answerValue(c, r, position)
		c.ResumeAt(r.Value.Data())
	case "json":
		text, err := r.Value.JSON()
		answerValue(c, r, value.Raw(text))
		return err
	case "key":
		key, err := r.Value.Key()
		c.Emit(&plugin.Record{Key: key, Timestamp: r.Timestamp})
		return err
	case "rebuild":
		v, err := rebuild(r.Value)
		answerValue(c, r, v)
		return err
	default:
		return g.runWithArguments(c, r, string(op))
	}
	return nil
}

type arguments struct {
	Items    []value.Value   `doc:"items"`
	Count    int             `doc:"count"`
	Output   string          `doc:"output"`
	Topic    string          `doc:"topic"`
	From     string          `doc:"from"`
	To       *string         `doc:"to"`
	Reverse  bool            `doc:"reverse"`
	Clock    processor.Clock `doc:"clock"`
	Due      int64           `doc:"due"`
	Time     int64           `doc:"time"`
	Schedule int             `doc:"schedule"`
	Level    plugin.Level    `doc:"level"`
	Text     string          `doc:"text"`
	Counter  int64           `doc:"counter"`
	Gauge    float64         `doc:"gauge"`
	ID       int32           `doc:"id"`
}

func (g *guest) runWithArguments(c *processor.Context, r *plugin.Record, op string) error {
	var a arguments
	if err := r.Value.Decode(&a); err != nil {
		return err
	}
	switch op {
	case "pick":
		if len(a.Items) < 2 {
			return errors.New("expected a number")
		}
		price, err := a.Items[1].Get("price").Float()
		return errors.Join(err, answer(c, r, price))
	case "fan_out":
		for i := range a.Count {
			if err := answer(c, r, i); err != nil {
				return err
			}
		}
	case "route":
		c.EmitToTopic(a.Output, a.Topic, r)
	case "scan":
		emitAll(c, r, g.notes.Scan(a.keys()))
	case "global_scan":
		emitAll(c, r, g.rates.Scan(a.keys()))
	case "timer_set":
		c.SetTimer(processor.Timer{Clock: a.Clock, Due: a.Due, Key: r.Key})
	case "timer_cancel":
		c.CancelTimer(processor.Timer{Clock: a.Clock, Due: a.Due, Key: r.Key})
	case "highest":
		return answer(c, r, c.HighestTime())
	case "zone":
		if offset, known := processor.ZoneOffset(string(r.Key), a.Time); known {
			return answer(c, r, offset)
		}
		return answer(c, r, -1)
	case "watermark":
		return answer(c, r, c.AdvanceWatermark(a.Time))
	case "schedule_cancel":
		c.CancelSchedule(g.schedules[a.Schedule])
	case "log":
		plugin.Log(a.Level, a.Text)
	case "measure":
		plugin.AddToCounter("seen", a.Counter)
		plugin.SetGauge("level", a.Gauge)
	case "schema":
		schema, err := plugin.FindSchema(plugin.SchemaQuery{ID: a.ID})
		answerValue(c, r, value.Raw([]byte(schema.Text)))
		return err
	default:
		return fmt.Errorf("unknown op %s", op)
	}
	return nil
}

func (a arguments) keys() processor.Range {
	keys := processor.Range{From: []byte(a.From), Reverse: a.Reverse}
	if a.To != nil {
		keys.To = []byte(*a.To)
	}
	return keys
}

func emitAll(c *processor.Context, r *plugin.Record, entries iter.Seq2[[]byte, value.Value]) {
	for key, v := range entries {
		c.Emit(&plugin.Record{Key: key, Value: v, Timestamp: r.Timestamp})
	}
}

// rebuildAs decodes v as a T, rebuilds the values that parts finds in it, and encodes it.
func rebuildAs[T any](v value.Value, parts func(T) []*value.Value) (value.Value, error) {
	var x T
	err := v.Decode(&x)
	if err == nil && parts != nil {
		for _, part := range parts(x) {
			if *part, err = rebuild(*part); err != nil {
				break
			}
		}
	}
	if err != nil {
		return value.Value{}, err
	}
	return value.Encode(x)
}

func rebuild(v value.Value) (value.Value, error) {
	switch v.Kind() {
	case value.KindMap:
		return rebuildAs(v, func(fields value.Fields) (parts []*value.Value) {
			for i := range fields {
				parts = append(parts, &fields[i].Value)
			}
			return parts
		})
	case value.KindArray:
		return rebuildAs(v, func(items []value.Value) (parts []*value.Value) {
			for i := range items {
				parts = append(parts, &items[i])
			}
			return parts
		})
	default:
		return rebuildAs[any](v, nil)
	}
}
