package task

import (
	"math"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// nodeGrace lets a node's grace change while it has open windows, without the module having to know. It is part
// of the commit's Metadata.
type nodeGrace struct {
	// Span is the grace that the manifest last declared, in milliseconds.
	Span int64 `json:"span"`
	// Shift is Span minus the first grace that the task knew of. Watermark timers are stored as under that first grace,
	// and shifted when read. So a change of grace moves all timers without rewriting any.
	Shift int64 `json:"shift,omitempty"`
	// Floor, unless zero, is the lowest watermark that the module is told. At that watermark, the new Span closes
	// exactly the windows that had closed before the change.
	Floor int64 `json:"floor,omitempty"`
	// Slack is added to the node's delay after Span has shrunk, until takeUpSlack has removed it.
	Slack int64 `json:"slack,omitempty"`
}

// followGraces applies each grace that has changed. It must run before anchorNodes recomputes lags and delays.
func (r *runner) followGraces() {
	for _, n := range r.nodes {
		if n.clocks == nil {
			continue
		}
		c, manifest := n.clocks, &r.ctx.Plugins[n.Processor.ID].Manifest
		switch {
		case manifest.Grace == nil:
		case !c.hasGrace && (!manifest.GraceIsNew || c.watermark < 0):
			c.grace.Span, c.hasGrace = *manifest.Grace, true
		case *manifest.Grace != c.grace.Span:
			r.pinWatermarks()
			c.changeGrace(manifest)
		}
	}
}

// pinWatermarks keeps the watermarks that follow a clock from falling when a delay above them grows.
func (r *runner) pinWatermarks() {
	for _, n := range r.nodes {
		if c := n.clocks; c != nil {
			c.watermark = c.reading(abi.ClockWatermark)
			c.keptWatermark = c.watermark
		}
	}
}

func (c *nodeClocks) changeGrace(manifest *plan.Manifest) {
	g := c.grace
	growth := *manifest.Grace - g.Span
	g.Span, g.Shift = g.Span+growth, g.Shift+growth
	if told := c.toldWatermark(); told >= 0 {
		g.Floor = max(0, later(told, growth))
	}
	if manifest.Delay > 0 {
		g.Slack = max(0, g.Slack-growth)
	}
	c.setGrace(g)
	if growth < 0 {
		// The end of a batch run took the watermark a whole grace past the input. With the shorter grace, that
		// watermark would close windows that no record has reached.
		c.watermark = min(c.watermark, max(c.runner.streamTime, c.node.clock.time))
		c.keptWatermark = c.watermark
	}
}

func (c *nodeClocks) setGrace(g nodeGrace) {
	lane := &c.timers[abi.ClockWatermark]
	if lane.due != math.MinInt64 {
		lane.due = later(lane.due, g.Shift-lane.shift)
	}
	c.grace, c.hasGrace, lane.shift = g, true, g.Shift
}

// toldWatermark is the watermark that the module judges its records by.
func (c *nodeClocks) toldWatermark() int64 {
	if c.grace.Floor > 0 {
		return max(c.grace.Floor, c.reading(abi.ClockWatermark))
	}
	return c.reading(abi.ClockWatermark)
}

// takeUpSlack reduces one node's Slack, so that the nodes below a shortened grace catch up, and reports
// whether there was any. Call it only when no timer is due. It stops at each timer on the way, so that no
// result is late further down.
func (t *StreamTask) takeUpSlack() bool {
	for _, n := range t.nodes {
		if c := n.clocks; c != nil && c.grace.Slack > 0 {
			c.grace.Slack -= min(c.grace.Slack, t.nextTimerBelow(n, n.lag))
			t.anchorNodes()
			t.changed = true
			return true
		}
	}
	return false
}

// nextTimerBelow returns how far time may advance before a timer below n can be due. The argument lag is n's lag along
// the path that the recursion has taken.
func (t *StreamTask) nextTimerBelow(n *node, lag int64) int64 {
	least, lag := int64(never), later(lag, n.delay)
	for _, edge := range n.Children {
		child := t.nodes[edge.To.Index]
		if child.follows {
			due := later(child.clocks.timers[abi.ClockWatermark].first(), child.observed.Offset)
			// If span is not positive, another path to the child holds the timer back.
			if span := later(later(max(0, due), lag), -child.clock.time); span > 0 {
				least = min(least, span)
			}
		}
		least = min(least, t.nextTimerBelow(child, lag))
	}
	return least
}

// timerShifts returns the parts of Graces that describe the stored timers, without those that depend on event time.
func (m Metadata) timerShifts() map[string]nodeGrace {
	graces := map[string]nodeGrace{}
	for name, g := range m.Graces {
		graces[name] = nodeGrace{Span: g.Span, Shift: g.Shift}
	}
	return graces
}
