package task

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A table's updates go through the stateless nodes below it like any records. An outlet is an edge from those nodes to
// a node that must be told about deletes. Results are held at the outlet until the stateless nodes are done. They are
// then compared with the previous results of the same rows, and sent on with a tombstone for each result that has gone.
// No node ever runs on an old value.

// outlet is a plan.Outlet within one task.
type outlet struct {
	*plan.Outlet
	// prefix begins the keys of the outlet's notes, so that they lie together in the store.
	prefix []byte
	// addedLate says that the task has run without this outlet, before an edit added it or brought it back. The topic
	// or table below may then have rows for which there is no note.
	addedLate bool
	// arrived holds the results that have reached the outlet, and leaving holds the records to send on.
	arrived, leaving []plugin.Record
	bytes            arena
	// skipped says that a handler has skipped a record on its way here. The batch then has only one update.
	skipped bool
	// The rest is scratch.
	before, after      places
	scratch, key, note []byte
}

// outletPrefixSize is one byte for noteSent, and four from a digest of the outlet's name.
const outletPrefixSize = 5

func newOutlet(spec *plan.Outlet) outlet {
	return outlet{Outlet: spec, prefix: appendDigest([]byte{noteSent}, []byte(spec.Name))[:outletPrefixSize]}
}

func (r *runner) allOutlets() iter.Seq[*outlet] {
	return func(yield func(*outlet) bool) {
		for _, n := range r.nodes {
			for i := range n.outlets {
				if !yield(&n.outlets[i]) {
					return
				}
			}
		}
	}
}

func (o *outlet) storedID() string { return hex.EncodeToString(o.prefix[1:]) }

// resumeOutlets sets addedLate on the outlets that the committed metadata does not list as complete.
func (r *runner) resumeOutlets(m Metadata) {
	for o := range r.allOutlets() {
		o.addedLate = o.addedLate || m.Version > 0 && o.Follow == plan.FollowKeys && !slices.Contains(m.CompleteOutlets, o.storedID())
	}
}

func (r *runner) completeOutlets() (ids []string) {
	for o := range r.allOutlets() {
		if o.Follow == plan.FollowKeys && !o.addedLate {
			ids = append(ids, o.storedID())
		}
	}
	return ids
}

func isSettled(record plugin.Record) bool { return record.Status == abi.StatusSettled }

// emit hands the outputs of from to its children. If from is a table, it also sends on what reaches its outlets.
func (r *runner) emit(from *node, outputs []plugin.Record, named bool) error {
	if from.outlets == nil {
		return r.forward(from, outputs, named)
	}
	defer func(outer *node) { r.following = outer }(r.following)
	r.following = from
	for len(outputs) > 0 {
		updates := outputs[:min(r.stride(outputs), len(outputs))]
		outputs = outputs[len(updates):]
		for i := range updates {
			updates[i].Update = int32(i)
		}
		for i := range from.outlets {
			o := &from.outlets[i]
			o.arrived, o.leaving, o.skipped = o.arrived[:0], o.leaving[:0], false
			o.bytes.reset()
		}
		if err := r.forward(from, without(updates, isSettled), named); err != nil {
			return err
		}
		if err := r.drainAll(from, updates); err != nil {
			return err
		}
	}
	return nil
}

// without returns the records that are not unwanted. It does not modify the given slice.
func without(records []plugin.Record, unwanted func(plugin.Record) bool) []plugin.Record {
	if !slices.ContainsFunc(records, unwanted) {
		return records
	}
	return slices.DeleteFunc(slices.Clone(records), unwanted)
}

// send is like deliver, but holds records at the edge's outlet if it has one.
func (r *runner) send(edge plan.Edge, records []plugin.Record) error {
	if edge.SkipsDeletes && r.following != nil {
		records = without(records, func(record plugin.Record) bool { return record.Kind == abi.KindNull })
	}
	if edge.Follow == plan.FollowNothing || len(records) == 0 {
		return r.deliver(edge, records)
	}
	for i := 0; r.following != nil && i < len(r.following.outlets); i++ {
		if o := &r.following.outlets[i]; o.Takes(edge) {
			o.hold(records)
			return nil
		}
	}
	if edge.Follow == plan.FollowKeys {
		return r.deliver(edge, records)
	}
	f := refuse(&records[0], StageProcess, r.start.Node, r.start.Processor, "it emitted a record that stands for no row of the table above it, and %s follows that table", edge.To.Label)
	f.advice = "have its manifest say that it gives a table, or put a processor with plugin: table below it"
	return f
}

// noteSkipped tells the outlets below n that a record for n was skipped.
func (r *runner) noteSkipped(n *plan.Node) {
	for i := 0; r.following != nil && i < len(n.Children); i++ {
		edge := n.Children[i]
		if at := slices.IndexFunc(r.following.outlets, func(o outlet) bool { return o.Takes(edge) }); at >= 0 {
			r.following.outlets[at].skipped = true
		} else {
			r.noteSkipped(edge.To)
		}
	}
}

func (o *outlet) hold(records []plugin.Record) {
	for _, record := range records {
		// A direct outlet needs no copy, since the table's own reply stays valid until its outlets are drained.
		if !o.Direct {
			record.Key, record.Value = o.bytes.copy(record.Key), o.bytes.copy(record.Value)
			record.Headers, record.Target = o.bytes.copy(record.Headers), o.bytes.copy(record.Target)
		}
		record.Row, record.Output = nil, nil
		o.arrived = append(o.arrived, record)
	}
}

// drainAll sends on the results of updates from each outlet of table. Outlets with only deletes go first: a row that
// moves between two sinks of one topic must leave one before it enters the other, or the tombstone would delete it.
func (r *runner) drainAll(table *node, updates []plugin.Record) error {
	for i := range table.outlets {
		if err := r.findLeaving(table, &table.outlets[i], updates); err != nil {
			return err
		}
	}
	for _, deletes := range []bool{true, false} {
		for i := range table.outlets {
			o := &table.outlets[i]
			if o.onlyDeletesKeys() != deletes {
				continue
			}
			for records := range slices.Chunk(o.leaving, max(1, r.stride(o.leaving))) {
				if err := r.deliver(o.Edge, records); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (o *outlet) onlyDeletesKeys() bool {
	return o.Follow == plan.FollowKeys && !o.Identifies && !slices.ContainsFunc(o.leaving, func(record plugin.Record) bool { return record.Kind != abi.KindNull })
}

// findLeaving sets o.leaving to the results and tombstones that o must send on for updates.
func (r *runner) findLeaving(table *node, o *outlet, updates []plugin.Record) error {
	arrived := o.arrived
	for i := range updates {
		update, count := &updates[i], 0
		for count < len(arrived) && arrived[count].Update == update.Update {
			count++
		}
		var err error
		switch results := arrived[:count]; {
		case len(update.Output) > 0:
		case o.Follow == plan.FollowTable:
			err = o.keepLast(update, results)
		default:
			err = r.compare(table, o, update, results)
		}
		if err != nil {
			return err
		}
		arrived = arrived[count:]
	}
	return nil
}

// tombstoneOf returns a delete with the key, time and headers of update.
func tombstoneOf(update *plugin.Record) plugin.Record {
	tombstone := *update
	tombstone.Kind, tombstone.Value, tombstone.Row = abi.KindNull, nil, nil
	return tombstone
}

// keepLast sends on the last of an update's results, or else a tombstone. It needs no note, since a table's reader
// ignores the tombstone of a row that it does not have.
func (o *outlet) keepLast(update *plugin.Record, results []plugin.Record) error {
	if isSettled(*update) || update.Key == nil {
		return nil
	}
	last := tombstoneOf(update)
	for _, result := range results {
		if !bytes.Equal(result.Key, update.Key) || result.Key == nil {
			f := refuse(&result, StageProcess, o.To, nil, "it needs one row for each key, and a processor above it has changed a row's key")
			f.advice = "aggregate the rows first; to take the last row of each key, put a processor with plugin: table between"
			return f
		}
		if update.Kind != abi.KindNull {
			last = result
		}
	}
	o.leaving = append(o.leaving, last)
	return nil
}

// compare sends on results, after a tombstone for each earlier result of the row that they do not replace.
func (r *runner) compare(table *node, o *outlet, update *plugin.Record, results []plugin.Record) error {
	var name []byte
	if update.Row != nil {
		name = slices.Concat(update.Row.Name, update.Row.ID)
	}
	if update.Key == nil && name == nil {
		// A record with no key and no id is not a row, so nothing is noted. A sink still gets its results.
		if o.Follow == plan.FollowKeys {
			o.leaving = append(o.leaving, results...)
		}
		return nil
	}
	o.scratch = appendParts(append(o.scratch[:0], o.Name...), update.Key, name)
	o.key = appendDigest(append(o.key[:0], o.prefix...), o.scratch)
	results = slices.DeleteFunc(results, func(result plugin.Record) bool {
		if o.Follow == plan.FollowChanges {
			return result.Kind == abi.KindNull || update.Kind == abi.KindNull
		}
		// If only the value says where a row's results go, the table's tombstone is dropped: it
		// might delete another row.
		return o.NeedsValues && update.Kind == abi.KindNull
	})
	o.after.reset()
	for i := range results {
		place := o.after.add(results[i].Key, o.targetOf(&results[i]))
		if o.Follow == plan.FollowKeys {
			place.count = 0
		}
		if o.Identifies {
			results[i].Row = o.rowAt(place, place.count)
		}
		// A null key holds nothing that a tombstone could delete.
		if o.Follow == plan.FollowChanges || results[i].Kind != abi.KindNull && results[i].Key != nil {
			place.count++
		}
	}
	note, err := r.readNote(table, o, update)
	if err != nil {
		return err
	}
	for i := range o.before.list {
		before := &o.before.list[i]
		if o.skipped && o.Follow == plan.FollowKeys && update.Kind != abi.KindNull && o.after.find(before.key, before.target) == nil {
			// A skipped update is not a delete: the sink keeps the row's previous result, so the note must keep it too.
			o.after.add(before.key, before.target).count = 1
		}
		o.addTombstones(update, before)
	}
	o.leaving = append(o.leaving, results...)
	return r.writeNote(o, update, note)
}

func (o *outlet) isRouted() bool { return o.To.Repartition && o.To.Route != nil }

// targetOf returns what decides, beside its key, where a result goes: the field it is routed by, or its chosen topic.
func (o *outlet) targetOf(result *plugin.Record) []byte {
	switch {
	case o.isRouted():
		return routeKey(nil, result, o.To.Route)
	case o.Follow == plan.FollowKeys:
		return nilIfEmpty(result.Target)
	}
	return nil
}

// rowAt returns the id and route of the current row's result that has this ordinal at this place.
func (o *outlet) rowAt(at *place, ordinal int) *plugin.Row {
	o.scratch = binary.AppendUvarint(appendParts(append(o.scratch[:0], o.key...), at.key, at.target), uint64(ordinal))
	start := len(o.bytes)
	o.bytes = appendDigest(o.bytes, o.scratch)
	return &plugin.Row{ID: o.bytes.since(start), Route: at.target}
}

// addTombstones adds a tombstone for each result that the row had at the place before, and no longer has.
func (o *outlet) addTombstones(update *plugin.Record, before *place) {
	first := 0
	if after := o.after.find(before.key, before.target); after != nil && o.Follow == plan.FollowKeys {
		return
	} else if after != nil {
		first = after.count
	}
	for ordinal := first; ordinal < before.count; ordinal++ {
		tombstone := tombstoneOf(update)
		tombstone.Key = before.key
		if o.Identifies {
			tombstone.Row = o.rowAt(before, ordinal)
		} else if isSettled(*update) {
			return
		}
		if o.Follow == plan.FollowKeys && !o.isRouted() {
			tombstone.Target = before.target
		}
		o.leaving = append(o.leaving, tombstone)
	}
}

// omitsUsual reports whether the outlet keeps no note for the usual case: a row with one result, under the row's key. A
// row that in fact had no result then gets a needless tombstone, which the reader ignores.
func (o *outlet) omitsUsual() bool { return o.Follow == plan.FollowChanges && !o.MovesKeys }

// readNote loads the row's previous places into o.before, and returns the stored note. Even a direct outlet may have a
// note, from when there were nodes between the table and the outlet.
func (r *runner) readNote(table *node, o *outlet, update *plugin.Record) (note []byte, err error) {
	if len(o.Keeper.Stores) > 0 {
		if note, err = r.stores[o.Keeper.Stores[0]].Note(o.key); err != nil {
			return nil, err
		}
	}
	o.before.reset()
	if note == nil && (o.omitsUsual() || o.addedLate && o.OwnKeys) {
		o.before.add(update.Key, nil).count = 1
	}
	reader := noteReader{rest: note}
	for len(reader.rest) > 0 {
		o.before.add(reader.part(), reader.part()).count = int(reader.number())
	}
	return note, reader.err(table)
}

// writeNote stores o.after as the row's note, unless that equals before, the note that is already stored.
func (r *runner) writeNote(o *outlet, update *plugin.Record, before []byte) error {
	o.note = o.after.append(o.note[:0])
	after, limit := nilIfEmpty(o.note), r.nodes[o.Keeper.Index].scope.MaxEntryBytes
	switch {
	case o.omitsUsual() && o.after.isOnly(update.Key):
		after = nil
	case len(o.key)+len(after) > limit:
		f := refuse(update, StageProcess, o.Keeper, nil, "the keys of one row's results take %d bytes, and its store can note %d", len(after), limit)
		f.advice = "raise max.request.size and the changelog's max.message.bytes"
		return f
	}
	if bytes.Equal(before, after) {
		return nil
	}
	return r.stores[o.Keeper.Stores[0]].SetNote(o.key, after)
}
