package task

import (
	"context"
	"slices"
	"sync"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// These bound what is copied of one input.
const (
	maxWatchedOutputs = 10
	maxWatchedHeaders = 16
	maxWatchedBytes   = 4 << 10
	maxWatchedName    = 256
)

// Passage is one input of a node, with what the node made of it.
type Passage struct {
	WallTime int64
	// These say where the task had read the input. Topic is empty for a timer.
	Topic     string
	Partition int32
	Offset    int64
	// In is nil for a timer or punctuation.
	In  *WatchedRecord
	Out []WatchedRecord
	// MoreOut counts the outputs that Out has no room for.
	MoreOut int
}

// WatchedRecord is a copy of a record, cut short.
type WatchedRecord struct {
	Key, Value Excerpt
	Timestamp  int64
	// Headers has pairs of a name and a value.
	Headers [][2]Excerpt
	Output  string
}

// watch is one caller of NodeStats.Watch.
type watch struct {
	passages []Passage
	limit    int
	full     chan struct{}
}

// watchList is the open watches of one node.
type watchList struct {
	mu      sync.Mutex
	watches []*watch
}

// Watch returns the node's next passages, once it has limit of them or ctx has ended.
// They are from attempts that were kept, which an aborted transaction may still undo.
func (s *NodeStats) Watch(ctx context.Context, limit int) []Passage {
	w := &watch{limit: limit, full: make(chan struct{})}
	s.changeWatches(func() { s.watchers.watches = append(s.watchers.watches, w) })
	select {
	case <-w.full:
	case <-ctx.Done():
	}
	s.changeWatches(func() { w.limit = 0 })
	return w.passages
}

// changeWatches drops the watches that want no more after the change.
func (s *NodeStats) changeWatches(change func()) {
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	change()
	s.watchers.watches = slices.DeleteFunc(s.watchers.watches, func(w *watch) bool { return len(w.passages) >= w.limit })
	wanted := 0
	for _, w := range s.watchers.watches {
		wanted = max(wanted, w.limit-len(w.passages))
	}
	s.wanted.Store(int32(wanted))
}

// isWatched reports whether a watcher wants more passages. This check is the only cost while nobody watches.
func (n *node) isWatched() bool { return int(n.stats.wanted.Load()) > len(n.passages) }

// endPassages hands the attempt's passages to the watchers if the attempt is kept, and otherwise drops them.
func (n *node) endPassages(keep bool) {
	if keep {
		n.stats.changeWatches(func() {
			for _, w := range n.stats.watchers.watches {
				w.passages = append(w.passages, n.passages[:min(len(n.passages), w.limit-len(w.passages))]...)
				if len(w.passages) == w.limit {
					close(w.full)
				}
			}
		})
	}
	n.passages = nil
}

func watched(record *plugin.Record) WatchedRecord {
	w := WatchedRecord{
		Key: ExcerptOf(record.Key, maxWatchedBytes), Value: ExcerptOfValue(record.Kind, record.Value, maxWatchedBytes), Timestamp: record.Timestamp,
	}
	for name, value := range record.Headers.All() {
		if len(w.Headers) == maxWatchedHeaders {
			break
		}
		w.Headers = append(w.Headers, [2]Excerpt{ExcerptOf(name, maxWatchedName), ExcerptOf(value, maxWatchedName)})
	}
	return w
}

func (r *runner) addPassage(n *node, in *plugin.Record, out ...WatchedRecord) *Passage {
	p := Passage{WallTime: r.wallTime, Topic: r.topicOf(in), Partition: r.partition, Offset: in.Offset, Out: out}
	if in.Event == abi.EventRecord {
		p.In = new(watched(in))
	}
	n.passages = append(n.passages, p)
	return &n.passages[len(n.passages)-1]
}

// watchSource shows the inputs of the batch as they were read, and as they were decoded.
func (r *runner) watchSource(n *node) {
	for i := 0; i < len(r.inputs) && n.isWatched(); i++ {
		read := r.inputs[i]
		if r.queue != nil && r.replaying == nil && !n.Repartition {
			read = r.queue.original(i)
		}
		r.addPassage(n, &read, watched(&r.inputs[i]))
	}
}

func (r *runner) watchProcessor(n *node, inputs, outputs []plugin.Record) {
	for i := 0; i < len(inputs) && n.isWatched(); i++ {
		p := r.addPassage(n, &inputs[i])
		for j := range outputs {
			switch output := &outputs[j]; {
			case int(output.Cause) != i || output.Status != abi.StatusResult:
			case len(p.Out) == maxWatchedOutputs:
				p.MoreOut++
			default:
				w := watched(output)
				w.Output = string(output.Output)
				p.Out = append(p.Out, w)
			}
		}
	}
}

func (r *runner) watchSink(n *node, record *plugin.Record, out *topiclog.Output) {
	written := *record
	// The format of repartition records is internal, so those are shown as they were before encoding.
	if !n.Repartition {
		written.Key = out.Key
		written.SetBytes(out.Value)
	}
	r.addPassage(n, record, watched(&written))
}
