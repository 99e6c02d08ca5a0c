package task

import (
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// storeEntryOverhead is what a changelog record may add to a key and value.
const storeEntryOverhead = state.LoggedOverhead

// node is a topology node within one task.
type node struct {
	*plan.Node
	// readsInput marks a source that gives its records a plugin.Source. See the function readsInput.
	readsInput bool

	stats  *NodeStats
	scope  plugin.Scope
	clocks *nodeClocks
	nodeTime
	// belowProcessor says that at least one parent is a processor.
	belowProcessor bool
	// sentDeadline is the Stamp.Deadline of the last record sent. Only a timed sink that is not anchored keeps it.
	sentDeadline int64
	// lastRecord is the wall time at which the node last got a record, or else at which the task started.
	lastRecord int64
	paths      paths
	// nextInput is one more than the Input of the node's last output in this attempt. Only noteFork uses it.
	nextInput int32

	// outlets is indexed like Outlets.
	outlets []outlet
	changes changes
	waiting waitingRecords

	// routed is scratch for the records of one edge.
	routed []plugin.Record
	// unanswered holds the inputs of the call in progress that looked up a value older than the store's history.
	unanswered []*plugin.Record
	// migrating is the time that the call in progress has waited for migrations.
	migrating time.Duration
	// in, out and late count the records of the attempt in progress.
	in, out, late int
	// serialized is the bytes that a sink's formats have returned in that attempt.
	serialized int64
	// busy is the time in plugins that stats does not have yet.
	busy time.Duration
	// passages is the records that the attempt in progress has copied for callers of NodeStats.Watch.
	passages []Passage
	// staleSchemas says which schema headers a sink drops. It is nil until a record has such a header.
	staleSchemas map[string]bool
}

func (r *runner) newNode(spec *plan.Node) *node {
	n := &node{Node: spec, stats: r.ctx.Stats.Of(spec)}
	n.paths = pathsBelow(spec)
	n.scope = plugin.Scope{Globals: make([]plugin.Store, len(spec.Globals)), MaxEntryBytes: r.ctx.MaxRecordBytes - storeEntryOverhead}
	if spec.Kind == plan.Processor && r.collector != nil {
		n.clocks = newNodeClocks(r, n)
		n.scope.Clocks, n.scope.MayResume = n.clocks, len(spec.Stores) > 0 && spec.Manifest.Use(0).Access != plan.AccessRead
	}
	for i := range spec.Outlets {
		n.outlets = append(n.outlets, newOutlet(&spec.Outlets[i]))
	}
	return n
}

// enter takes the batch through its start node and all the nodes below.
func (r *runner) enter() error {
	r.beginMerging()
	if err := r.enterStart(); err != nil {
		return err
	}
	if err := r.releaseHeld(); err != nil {
		return err
	}
	return r.sortLateLetters()
}

func (r *runner) enterStart() error {
	if r.consume != nil {
		if err := r.consume(len(r.inputs)); err != nil {
			return err
		}
	}
	if r.origins != nil {
		return r.enterInterleaved()
	}
	if r.start.Kind == plan.Source {
		r.start.out += len(r.inputs)
		r.watchSource(r.start)
		return r.emit(r.start, r.inputs, false)
	}
	if r.start.Kind == plan.Sink {
		return r.sink(r.start, r.inputs)
	}
	for records := range slices.Chunk(r.inputs, r.stride(r.inputs)) {
		if err := r.process(r.start, records); err != nil {
			return err
		}
	}
	return nil
}

// stride returns how many of records a node may get in one call.
func (r *runner) stride(records []plugin.Record) int {
	// Go one by one to keep depth-first order, or if the batch has a single input: that input may be a suspect (see
	// pacer), and the time limit is for one record.
	if r.start.paths.meet && !r.merging.isOn() || len(r.inputs) == 1 {
		return 1
	}
	return min(len(records), maxBatchRecords)
}

// forward hands the outputs of from to its children. If named is false, they are all for the main output.
func (r *runner) forward(from *node, outputs []plugin.Record, named bool) error {
	if r.merging.isOn() && len(from.Children) > 1 {
		r.merging.noteFork(from, outputs)
	}
	for len(outputs) > 0 {
		stride := min(r.stride(outputs), len(outputs))
		for _, edge := range from.Children {
			records := outputs[:stride]
			if named {
				records = from.route(records, edge.Output)
			} else if edge.Output != "" {
				continue
			}
			if err := r.send(edge, records); err != nil {
				return err
			}
		}
		outputs = outputs[stride:]
	}
	return nil
}

func (n *node) route(records []plugin.Record, output string) []plugin.Record {
	n.routed = n.routed[:0]
	for i := range records {
		if string(records[i].Output) == output {
			n.routed = append(n.routed, records[i])
		}
	}
	return n.routed
}

func (r *runner) deliver(edge plan.Edge, records []plugin.Record) error {
	if len(records) == 0 {
		return nil
	}
	for i := 0; edge.Parent >= 0 && i < len(records); i++ {
		records[i].Parent = uint16(edge.Parent)
	}
	if r.origins != nil && edge.To == r.origins.reader {
		return r.holdForReader(records)
	}
	if meeting := slices.Index(r.start.paths.meetings, edge.To); meeting >= 0 && r.merging.isOn() {
		return r.merging.held[meeting].add(records)
	}
	return r.arrive(r.nodes[edge.To.Index], records)
}

func (r *runner) arrive(to *node, records []plugin.Record) error {
	to.in, to.lastRecord = to.in+len(records), r.wallTime
	if r.skips != nil && r.isSkipped(to) {
		if to.Follows == plan.FollowNothing {
			r.noteSkipped(to.Node)
			return nil
		}
		records = deleteOf(to, records[0])
	}
	err := r.receive(to, records)
	if err != nil && len(r.inputs) == 1 {
		r.noteFailed(err, to, &records[0])
	}
	return err
}

func (r *runner) receive(n *node, records []plugin.Record) (err error) {
	if n.Kind == plan.Sink {
		return r.sink(n, records)
	}
	if n.FromStage != nil {
		err = r.keepSpellings(n, records)
	}
	if err == nil && n.Follows == plan.FollowChanges {
		records, err = r.withOldRows(n, records)
	}
	if err == nil && n.Manifest.Global == plan.FillsLatest && slices.ContainsFunc(records, hasID) {
		records, err = r.withLastRows(n, records)
	}
	if err != nil || len(records) == 0 {
		return err
	}
	if err := r.checkKeys(n, records); err != nil {
		return err
	}
	if n.waiting.any() {
		return r.makeWait(n, records)
	}
	return r.process(n, records)
}

func (r *runner) process(n *node, records []plugin.Record) error {
	n.unanswered, n.migrating = nil, 0
	if n.clocks != nil {
		n.clocks.forgetRaises()
	}
	frame := plugin.Frame{Topic: r.topic, Partition: r.partition, Records: records}
	if r.origins != nil {
		frame.Topics = r.origins.topics
	}
	if n == r.start {
		frame.Detail = r.position
	}
	reply, err := r.call(n.Processor, frame, &n.scope)
	if err != nil {
		return r.excuseMigrating(n, failure(err, StageProcess, n.Node, n.Processor))
	}
	if reply.RetryAt >= 0 {
		return r.retryAt(&records[reply.RetryAt])
	}
	if n.unanswered != nil {
		reply.Records = n.withUnansweredLate(records, reply.Records)
	}

	if reply.Resume.Position != nil {
		if err := r.resumeLater(n, &records[reply.Resume.Index], reply.Resume.Position); err != nil {
			return err
		}
	}

	named, settled := false, 0
	for i := range reply.Records {
		output := &reply.Records[i]
		if output.Status == abi.StatusSettled {
			cause := &records[output.Cause]
			output.Kind, output.Value, output.Output, output.Timestamp = abi.KindNull, nil, nil, max(0, min(cause.Timestamp, cause.StreamTime))
			settled++
			continue
		}
		if output.Status != abi.StatusResult {
			return failure(output.Fault(), StageProcess, n.Node, n.Processor)
		}
		if len(output.Output) == 0 {
			continue
		}
		named = true
		if string(output.Output) == plan.LateOutput {
			output.Parent = records[output.Cause].Parent
			if err := r.noteLate(n, output, records[:output.Cause+1]); err != nil {
				return err
			}
		} else if !n.IsRead(string(output.Output)) {
			return refuse(output, StageProcess, n.Node, n.Processor, "it emitted to the output %.100q, which nothing reads; add a node with from: %s.NAME", output.Output, n.Name)
		}
	}
	if err := checkLazyOutputs(n, &records[0], reply.Records); err != nil {
		return err
	}
	n.out += len(reply.Records) - settled
	r.watchProcessor(n, records, reply.Records)
	if settled > 0 && n.outlets == nil {
		reply.Records = slices.DeleteFunc(reply.Records, isSettled)
	}
	manifest := &r.ctx.Plugins[n.Processor.ID].Manifest
	if n.Global && manifest.Global == plan.FillsResults {
		return r.storeResults(n, records, reply.Records, manifest.Keys == plan.KeysKept)
	}
	n.forgetSourcesOfPairs(reply.Records, manifest)
	if n.Timed {
		r.noteProgress(n, records, reply.Records)
	}
	if n.FeedsStore && r.partitioned {
		noteNewKeys(n, records, reply.Records, manifest.Keys)
	}
	return r.emit(n, reply.Records, named)
}

func (n *node) countCost() {
	if n.busy > 0 {
		n.stats.Nanoseconds.Add(int64(n.busy))
		n.busy = 0
	}
}

func (r *runner) endAttemptAt(n *node, keep bool) {
	if n.Kind == plan.Processor {
		instance := r.ctx.Plugins[n.Processor.ID]
		if keep {
			r.countDrops(n, instance)
		}
		instance.EndAttempt(keep)
	}
	if n.clocks != nil {
		n.clocks.endAttempt(keep)
	}
	n.waiting.endAttempt(keep)
	if keep && n.in+n.out > 0 {
		n.stats.In.Add(int64(n.in))
		n.stats.Out.Add(int64(n.out))
	}
	n.countCost()
	if n.passages != nil {
		n.endPassages(keep)
	}
	if keep && n.late > 0 {
		r.countLate(n)
	}
	if keep {
		n.keptObserved = n.observed
	} else {
		n.observed = n.keptObserved
	}
	n.in, n.out, n.late, n.serialized, n.nextInput = 0, 0, 0, 0, 0
}
