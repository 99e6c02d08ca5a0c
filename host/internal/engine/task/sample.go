package task

import (
	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/shadow"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// StartTap is shadow.NewTap for the tasks of this process. It returns nil while another tap is open.
func (s *Stats) StartTap(pluginName, nodeID string) *shadow.Tap {
	tap := shadow.NewTap(pluginName, nodeID)
	if !s.tap.CompareAndSwap(nil, tap) {
		return nil
	}
	return tap
}

// StopTap ends the open tap.
func (s *Stats) StopTap() { s.tap.Store(nil) }

// sample begins a Sample of the call that is about to be made, if tap wants one.
func (r *runner) sample(tap *shadow.Tap, slot *plan.Slot, frame *plugin.Frame) *shadow.Sample {
	if r.historyTap != tap {
		r.AbandonSamples()
	}
	// A tap can open during an interleaved batch. Such a batch is not sampled: a sample names only one topic, and would
	// outlive the batch's memory.
	if tap == nil || r.onTrial || r.origins != nil {
		return nil
	}
	inputTopic := frame.Topic
	if slot.Role == abi.RoleSerializer {
		inputTopic = r.topic
	}
	sample := tap.Begin(slot, frame, inputTopic, r.tries)
	if sample == nil || slot.Role != abi.RoleProcessor {
		return sample
	}

	if r.history == nil {
		r.startHistory(tap)
	}
	n := r.nodes[slot.Node.Index]
	var globals []shadow.Global
	for _, index := range n.Globals {
		globals = append(globals, r.ctx.Globals.reader(index))
	}
	var watermark int64
	if n.clocks != nil {
		watermark = n.clocks.reading(abi.ClockWatermark)
	}
	sample.KeepState(r.history, &n.scope, globals, watermark)
	return sample
}

func (g *Globals) reader(index int) shadow.Global {
	return func(read func(*state.Store)) { g.Read(index, read) }
}

func (r *runner) startHistory(tap *shadow.Tap) {
	var global shadow.Global
	for _, sub := range r.ctx.Plan.Globals {
		if sub.Nodes[0] == r.nodes[0].Node {
			global = r.ctx.Globals.reader(sub.ID)
		}
	}
	r.history, r.historyTap = shadow.NewHistory(r.stores, global), tap
	r.bindStores(r.history.Store)
}

// AbandonSamples stops shadow runs from reading the task's stores. Call it before the stores are discarded or closed.
func (r *runner) AbandonSamples() {
	if r.history != nil {
		r.history.Abandon()
		r.history, r.historyTap = nil, nil
		r.bindStores(func(index int) plugin.Store { return r.stores[index] })
	}
}
