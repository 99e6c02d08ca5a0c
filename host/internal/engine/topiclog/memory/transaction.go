package memory

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

var (
	errFenced = errors.New("the producer was fenced, or its transaction timed out")
	// errEnding is Kafka's CONCURRENT_TRANSACTIONS.
	errEnding = errors.New("the last transaction is still ending")
)

// writer is what the coordinator knows of one transactional id.
type writer struct {
	epoch int
	// current stays until all its markers are written.
	current *transaction
}

type outcome uint8

const (
	undecided outcome = iota
	committed
	aborted
)

type transaction struct {
	began      time.Time
	outcome    outcome
	partitions []*partition
	records    []*kgo.Record
	// offsets are pending until the group's marker is written.
	offsets map[topiclog.Partition]topiclog.Committed
}

// nextEpoch shuts out every producer that has id so far.
func (b *Broker) nextEpoch(id string) (int, error) {
	if b.writers[id] == nil {
		b.writers[id] = &writer{}
	}
	w := b.writers[id]
	b.abort(w)
	if w.current != nil {
		return 0, errEnding
	}
	w.epoch++
	return w.epoch, nil
}

// transactionOf returns the open transaction of a producer, and begins one if need be.
func (b *Broker) transactionOf(id string, epoch int) (*transaction, error) {
	w := b.writers[id]
	switch {
	case w.epoch != epoch:
		return nil, errFenced
	case w.current == nil:
		w.current = &transaction{began: b.config.Now(), offsets: map[topiclog.Partition]topiclog.Committed{}}
	case w.current.outcome != undecided:
		return nil, errEnding
	}
	return w.current, nil
}

// abort ends the open transaction of w, if there is one, and fences its producer.
func (b *Broker) abort(w *writer) {
	if w.current != nil && w.current.outcome == undecided {
		w.epoch++
		b.end(w, aborted)
	}
}

// end decides a transaction. Its markers follow one by one, and each shows the outcome to the readers of one partition.
func (b *Broker) end(w *writer, outcome outcome) {
	t := w.current
	t.outcome = outcome
	if outcome == committed {
		for _, record := range t.records {
			b.config.OnCommitted(record)
		}
	}
	t.records = nil

	markersLeft := len(t.partitions) + 1
	later := func(write func()) {
		b.config.Later(func() {
			write()
			markersLeft--
			if markersLeft == 0 {
				w.current = nil
			}
		})
	}
	for _, p := range t.partitions {
		later(func() { p.appendMarker(t) })
	}
	later(func() {
		if outcome == committed {
			maps.Copy(b.offsets, t.offsets)
		}
		t.offsets = nil
	})
}

func (b *Broker) offsetIsPending(p topiclog.Partition) bool {
	for _, w := range b.writers {
		if w.current != nil {
			if _, pending := w.current.offsets[p]; pending {
				return true
			}
		}
	}
	return false
}

// AbortOverdue aborts the transactions that have outlasted their timeout.
func (b *Broker) AbortOverdue() {
	for _, id := range slices.Sorted(maps.Keys(b.writers)) {
		if w := b.writers[id]; w.current != nil && b.overdue(w.current.began) {
			b.abort(w)
		}
	}
}

func (b *Broker) overdue(began time.Time) bool {
	return b.config.Now().Sub(began) > b.config.TransactionTimeout
}
