// Package processor makes a plugin a processor, which takes records, keeps
// state and emits records.
//
// An input record is atomic. If any node fails on it, by an error or a panic,
// the host undoes all its effects and asks that node's handler what to do.
package processor

import (
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
)

// Func processes one record. It drops the record unless it emits it.
type Func func(c *Context, r *plugin.Record) error

// Setup describes the node that an instance serves. Its methods work only
// within the setup function.
type Setup struct {
	plugin.Setup
	// Parents, Stores and Globals are the node's from, stores and globals lists.
	// For a global's own processor, Stores holds that global.
	Parents, Stores, Globals []string

	context *Context
}

// Store returns one of the node's stores.
func (s *Setup) Store(name string) (Store, error) {
	index, err := find(s.Stores, "stores", name)
	return Store{host.Table{Index: index}}, err
}

// Global returns one of the node's globals.
func (s *Setup) Global(name string) (Global, error) {
	index, err := find(s.Globals, "globals", name)
	return Global{host.Table{Index: index, Global: true}}, err
}

func find(names []string, list, name string) (int32, error) {
	index := slices.Index(names, name)
	if index < 0 {
		return -1, errors.New("the node needs " + list + ": [" + name + "]")
	}
	return int32(index), nil
}

// Context emits records and tells the time. Times are in milliseconds since the
// Unix epoch.
type Context struct {
	event   *guest.Event
	parents []string

	process   Func
	onTimer   func(*Context, Timer) error
	schedules []func(*Context, int64) error
}

// Emit sends r to the node's main output. The caller may then change or reuse r.
// What is unchanged from the input is not copied.
func (c *Context) Emit(r *plugin.Record) { guest.Answer(guest.StatusResult, r, "", "") }

// EmitTo sends r to a named output, which the pipeline reads as NODE.OUTPUT.
func (c *Context) EmitTo(output string, r *plugin.Record) {
	guest.Answer(guest.StatusResult, r, output, "")
}

// EmitToTopic is EmitTo, and also chooses the topic for a sink that has several.
// The main output's name is empty.
func (c *Context) EmitToTopic(output, topic string, r *plugin.Record) {
	guest.Answer(guest.StatusResult, r, output, topic)
}

// Parent returns the entry of the node's from list that sent the record. It is
// empty for a timer, for a schedule and in a global.
func (c *Context) Parent() string {
	if c.event.Type != guest.EventRecord || int(c.event.Source) >= len(c.parents) {
		return ""
	}
	return c.parents[c.event.Source]
}

// Partition returns the partition of the input record, or else of the task.
func (c *Context) Partition() int32 { return c.event.Record.Origin.Partition }

// StreamTime returns the highest timestamp that the task has taken, or -1.
func (c *Context) StreamTime() int64 { return c.event.StreamTime }

// WallTime returns the host's clock.
func (c *Context) WallTime() int64 { return c.event.WallTime }

// Register names the function that sets up each instance. Call it once, from init.
func Register(setup func(*Setup) (Func, error)) {
	guest.Register(guest.Processor, func(s *guest.Setup) (_ guest.Step, err error) {
		c := &Context{parents: s.Parents}
		c.process, err = setup(&Setup{s.Setup, s.Parents, s.Stores, s.Globals, c})
		return func(e *guest.Event) error {
			c.event = e
			if e.Type == guest.EventRecord {
				return c.process(c, &e.Record)
			}
			return c.tick(e)
		}, err
	})
}
