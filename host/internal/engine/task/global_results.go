package task

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// A global whose processor gives results holds those of each key's latest record, and no
// others. Compaction leaves a new instance only that record, so nothing else could be the
// same everywhere. Where results have keys of their own, two notes keep track of them.
const (
	// noteResults lists the keys of a record's results, under the record's key.
	noteResults = 'r'
	// noteOwner holds the key of the record that gave a result, under the result's key.
	noteOwner = 'o'
)

// storeResults replaces, in the global, the results of the record before each of inputs.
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
		err := replaceResults(r.stores[0], inputs[i].Key, results[:count], keysKept)
		if errors.Is(err, state.ErrTooManyWrites) {
			return refuse(&inputs[i], StageProcess, n.Node, n.Processor, "%v", err)
		} else if err != nil {
			return err
		}
		results = results[count:]
	}
	return nil
}

func replaceResults(store *state.Store, key []byte, results []plugin.Record, keysKept bool) error {
	if key != nil && !keysKept {
		if err := moveResults(store, key, results); err != nil {
			return err
		}
	} else if key != nil && len(results) == 0 {
		return store.Put(key, abi.KindNull, nil, state.Now{})
	}
	for _, result := range results {
		// Where keys may change, a tombstone for the record's own key only takes back its results.
		passedOn := !keysKept && result.Kind == abi.KindNull && bytes.Equal(result.Key, key)
		if result.Key == nil || passedOn {
			continue
		}
		if err := store.Put(result.Key, result.Kind, result.Value, state.Now{}); err != nil {
			return err
		}
	}
	return nil
}

// moveResults deletes the last results of key, unless another record has replaced them since, and notes the new ones.
func moveResults(store *state.Store, key []byte, results []plugin.Record) error {
	self := noteName(noteResults, key)
	note, err := store.Note(self)
	var before, after [][]byte
	if err == nil && len(note) > 0 {
		err = document.Unmarshal(note, &before)
	}
	for i := 0; err == nil && i < len(before); i++ {
		var owner []byte
		owner, err = store.Note(noteName(noteOwner, before[i]))
		if bytes.Equal(owner, self) {
			err = errors.Join(store.Put(before[i], abi.KindNull, nil, state.Now{}), store.SetNote(noteName(noteOwner, before[i]), nil))
		}
	}
	for _, result := range results {
		if err == nil && result.Key != nil && result.Kind != abi.KindNull {
			after, err = append(after, result.Key), store.SetNote(noteName(noteOwner, result.Key), self)
		}
	}
	note = nil
	if err == nil && after != nil {
		note, err = document.Marshal(after)
	}
	return errors.Join(err, store.SetNote(self, note))
}

func noteName(kind byte, key []byte) []byte {
	sum := sha256.Sum256(key)
	return slices.Concat([]byte{kind}, sum[:16])
}
