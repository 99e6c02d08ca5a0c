package task

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Records are read in time order, so a look-up usually finds its table as it was at the record's time. But the table is
// ahead of a record that is out of order, or whose partition was quiet. To answer such look-ups, the store keeps a
// history of the values that updates have replaced.

// longestHistory bounds, in milliseconds, how much history is kept for a reader whose clock stands still.
const longestHistory = 7 * 24 * 3600_000

// history is the earlier values of one store.
type history struct {
	*state.History
	readers, writers []*node
	// index is the store's index in Subtopology.Stores.
	index int
}

func (r *runner) openHistories(sub *plan.Subtopology) {
	r.histories = make([]*history, len(sub.Stores))
	for index, store := range sub.Stores {
		if store.ReadAsOf == nil {
			continue
		}
		h := &history{History: state.NewHistory(r.stores[index]), index: index}
		for _, n := range r.nodes {
			if i := slices.Index(n.Stores, index); slices.Contains(store.ReadAsOf, n.Node) {
				h.readers, n.clock.looksUp = append(h.readers, n), true
			} else if i >= 0 && n.Manifest.Use(i).Access != plan.AccessRead {
				h.writers = append(h.writers, n)
			}
		}
		r.histories[index] = h
	}
	notesTimes := func(index int) bool { return r.histories[index] != nil || sub.Stores[index].Options.TTL > 0 }
	for _, n := range r.nodes {
		n.scope.MayDeferWrites = !n.Global && !slices.ContainsFunc(n.Stores, notesTimes)
	}
}

// span returns how far behind its latest record a reader may look up values. A swap may change the span.
func (r *runner) span(h *history, reader *node) int64 {
	return r.ctx.Plugins[reader.Processor.ID].Manifest.Use(slices.Index(reader.Stores, h.index)).History
}

func (r *runner) sweepHistories(limit int) error {
	for _, h := range r.histories {
		if h == nil {
			continue
		}
		needed, written := int64(never), int64(never)
		for _, writer := range h.writers {
			written = min(written, writer.clock.time)
		}
		for _, reader := range h.readers {
			span := r.span(h, reader)
			needed = min(needed, max(reader.progress()-span, min(written, h.Latest())-max(span, longestHistory)))
		}
		if err := h.Sweep(needed, r.wallTime, limit); err != nil {
			return err
		}
	}
	return nil
}

// recordingStore is the writers' view of a store with a history. It saves each value that a write replaces.
type recordingStore struct {
	plugin.Store
	runner  *runner
	node    *node
	history *history
}

// Put dates a change at its record's timestamp, or at the writer's event time if that is later. A look-up then gives
// the same answer whether the record that asks arrives in order or out of order.
func (s recordingStore) Put(key []byte, kind abi.Kind, value []byte, now state.Now) error {
	r, n := s.runner, s.node
	record := r.ctx.Plugins[n.Processor.ID].Current()
	time := r.progressAt(n, record)
	if n.anchored {
		time += n.lag
	}
	if err := s.history.Replace(key, max(time, r.plausible(record.Timestamp)), now); err != nil {
		return err
	}
	return s.Store.Put(key, kind, value, now)
}

// asOfStore is a store as of the timestamp of the record that reads it.
type asOfStore recordingStore

func (s asOfStore) Get(key []byte, now state.Now, dst []byte) (int, error) {
	r, n := s.runner, s.node
	record, span := r.ctx.Plugins[n.Processor.ID].Current(), r.span(s.history, n)
	if span == 0 || record.Event != abi.EventRecord {
		return s.Store.Get(key, now, dst)
	}
	earlier, changed, err := s.history.Find(key, record.Timestamp)
	switch {
	case err != nil:
		return 0, err
	case !changed:
		return s.Store.Get(key, now, dst)
	case earlier.Forgotten || earlier.Until <= r.progressAt(n, record)-span:
		n.unanswered = append(n.unanswered, record)
		return abi.NotFound, nil
	case earlier.Stored == nil:
		return abi.NotFound, nil
	case len(earlier.Stored) <= len(dst):
		copy(dst, earlier.Stored)
	}
	return len(earlier.Stored), nil
}

// withUnansweredLate replaces the results of each input in n.unanswered with the input itself, as a late record.
func (n *node) withUnansweredLate(inputs, results []plugin.Record) (mended []plugin.Record) {
	for i := range inputs {
		count := 0
		for count < len(results) && int(results[count].Cause) == i {
			count++
		}
		if slices.Contains(n.unanswered, &inputs[i]) {
			late := inputs[i]
			late.Cause, late.Output = uint16(i), []byte(plan.LateOutput)
			mended = append(mended, late)
		} else {
			mended = append(mended, results[:count]...)
		}
		results = results[count:]
	}
	return mended
}

// bindStores gives each node its view of the stores that base returns.
func (r *runner) bindStores(base func(index int) plugin.Store) {
	for _, n := range r.nodes {
		n.scope.Stores = n.scope.Stores[:0]
		for i, index := range n.Stores {
			store, h := base(index), r.histories[index]
			switch {
			case h == nil:
			case slices.Contains(h.readers, n):
				store = asOfStore{store, r, n, h}
			case slices.Contains(h.writers, n):
				store = recordingStore{store, r, n, h}
			}
			if !n.Global && n.Owners[i] != nil {
				store = readOnly{store, n.Processor.Stores[i], n.Node, n.Owners[i]}
			}
			n.scope.Stores = append(n.scope.Stores, store)
		}
	}
}
