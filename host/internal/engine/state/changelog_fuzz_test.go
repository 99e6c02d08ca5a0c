package state

import (
	"bytes"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

// A changelog record is refused, or else holds a stored form that is written back as it came.
func FuzzChangelogRecord(f *testing.F) {
	for _, seed := range []form{{kind: abi.KindBytes}, {kind: abi.KindDocument, stamped: true, stamp: 5, version: 2, value: []byte{1}}} {
		f.Add([]byte{spaceData, 'k'}, appendLogged(nil, seed.appendTo(nil)))
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		stored, err := ParseChangelogRecord(key, value)
		if err != nil || stored == nil {
			return
		}
		var read form
		read.parse(stored)
		// Only a version above 1 is ever written.
		if again := appendLogged(nil, read.appendTo(nil)); !bytes.Equal(again, value) && (read.version > 1 || formatOf(stored) == 1) {
			t.Errorf("%x came back as %x", value, again)
		}
	})
}
