package task

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// If a global's processor emits results, the global holds only the results of the latest record for each key. After
// compaction a new instance can read only that record, so no other rule gives every instance the same contents.
//
// If the processor changes keys, several records may claim the same result key. The claim with the highest timestamp
// wins. Notes keep the other claims, in case the winner is withdrawn.
const (
	// noteResults holds a record's claims, under the record's key.
	noteResults = 'r'
	// noteWinner holds the claim that is in the store, under the result's key.
	noteWinner = 'o'
	// noteRunnerUp holds the kind and value of any other claim, under the result's key and that claim.
	noteRunnerUp = 'u'
)

// claims lists the keys of one record's results. Rank decides between records that claim the same key: it is the
// record's timestamp, followed by a hash of the record's key.
type claims struct {
	_    struct{} `cbor:",toarray"`
	Rank []byte
	Keys [][]byte
}

// storeResults writes each input's results to the global, in place of those of the previous record with its key.
func (r *runner) storeResults(n *node, inputs, results []plugin.Record, keysKept bool) error {
	for i := range inputs {
		count := 0
		for count < len(results) && int(results[count].Cause) == i {
			count++
		}
		for _, result := range results[:count] {
			if len(result.Key) > abi.MaxStoreKeySize || len(result.Key)+len(result.Value) > n.scope.MaxEntryBytes {
				return refuse(&inputs[i], StageProcess, n.Node, n.Processor, "a result with a key of %d bytes and a value of %d is too large to store", len(result.Key), len(result.Value))
			}
		}
		err := replaceResults(r.stores[0], &inputs[i], results[:count], keysKept)
		if errors.Is(err, state.ErrTooManyWrites) {
			return refuse(&inputs[i], StageProcess, n.Node, n.Processor, "%v", err)
		} else if err != nil {
			return err
		}
		results = results[count:]
	}
	return nil
}

func replaceResults(store *state.Store, input *plugin.Record, results []plugin.Record, keysKept bool) (err error) {
	switch {
	case input.Key == nil && keysKept:
		return nil
	case !keysKept:
		return moveResults(store, input, results)
	case len(results) == 0:
		return store.Put(input.Key, abi.KindNull, nil, state.Now{})
	}
	last := &results[len(results)-1]
	return store.Put(input.Key, last.Kind, last.Value, state.Now{})
}

// moveResults withdraws the claims of the previous record with input's key, and claims the keys of results. No later
// record can replace one with a null key, so the claims of such a record stay.
func moveResults(store *state.Store, input *plugin.Record, results []plugin.Record) error {
	self := noteName(noteResults, input.Key)
	if input.Key == nil {
		self = noteName(noteResults, input.Value)
	}
	var before claims
	note, err := store.Note(self)
	if err == nil && len(note) > 0 {
		err = document.Unmarshal(note, &before)
	}
	for i := 0; err == nil && i < len(before.Keys); i++ {
		err = withdraw(store, before.Keys[i], before.Rank)
	}

	after := claims{Rank: append(binary.BigEndian.AppendUint64(nil, uint64(max(0, input.Timestamp))), self[1:]...)}
	for _, result := range results {
		if err == nil && result.Key != nil && result.Kind != abi.KindNull {
			after.Keys, err = append(after.Keys, result.Key), claim(store, &result, after.Rank)
		}
	}
	note = nil
	if err == nil && after.Keys != nil {
		note, err = document.Marshal(after)
	}
	return errors.Join(err, store.SetNote(self, note))
}

// contested follows the rank in a winner's note if the key may have runners-up.
const contested = 1

func claim(store *state.Store, result *plugin.Record, rank []byte) error {
	name, runnersUp := noteName(noteWinner, result.Key), noteName(noteRunnerUp, result.Key)
	winner, err := store.Note(name)
	if err != nil {
		return err
	}
	if winner == nil || bytes.HasPrefix(winner, rank) {
		if winner == nil {
			winner = rank
		}
		return errors.Join(store.SetNote(name, winner), store.Put(result.Key, result.Kind, result.Value, state.Now{}))
	}
	winner = winner[:len(rank)]
	if bytes.Compare(rank, winner) < 0 {
		return errors.Join(store.SetNote(name, append(winner, contested)), store.SetNote(append(runnersUp, rank...), append([]byte{byte(result.Kind)}, result.Value...)))
	}
	displaced, err := store.Load(result.Key, state.Now{})
	return errors.Join(err, store.SetNote(append(runnersUp, winner...), displaced),
		store.SetNote(name, append(slices.Clone(rank), contested)), store.Put(result.Key, result.Kind, result.Value, state.Now{}))
}

func withdraw(store *state.Store, key, rank []byte) error {
	name, runnersUp := noteName(noteWinner, key), noteName(noteRunnerUp, key)
	winner, err := store.Note(name)
	if err != nil || !bytes.HasPrefix(winner, rank) {
		return errors.Join(err, store.SetNote(append(runnersUp, rank...), nil))
	}
	var next, value []byte
	if len(winner) > len(rank) {
		err = store.ScanTimers(state.Range{From: runnersUp, To: append(slices.Clone(runnersUp), 0xFF), Reverse: true}, func(stored, note []byte) bool {
			next, value = slices.Clone(stored), slices.Clone(note)
			return false
		})
	}
	if next == nil {
		return errors.Join(err, store.SetNote(name, nil), store.Put(key, abi.KindNull, nil, state.Now{}))
	}
	return errors.Join(store.SetNote(next, nil), store.SetNote(name, append(next[len(runnersUp):], contested)), store.Put(key, abi.Kind(value[0]), value[1:], state.Now{}))
}

func noteName(kind byte, key []byte) []byte {
	sum := sha256.Sum256(key)
	return slices.Concat([]byte{kind}, sum[:16])
}
