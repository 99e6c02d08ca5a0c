package task

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// spelling is the JSON that a key was read as, if its text form is not enough to write it back. For example, the string
// "42" and the number 42 have the same text form, and so do objects that differ only in white space. The spelling
// follows an input through repartitions and timers, so that a sink can write an unchanged key as it was read. The zero
// spelling means that the text form is enough.
type spelling struct{ text, json []byte }

// spell returns the spelling of a key. A deserializer turned the bytes wire into the document doc, whose text form is
// text. The argument builtin names that deserializer if it is built in.
func spell(builtin string, wire, doc, text []byte) spelling {
	const framed, byteOrderMark = 0, 0xEF
	ambiguous := document.IsText(doc) && len(text) > 0 && bytes.IndexByte([]byte(`-0123456789tf[{`), text[0]) >= 0 && json.Valid(text)
	switch {
	case builtin == "json" && len(wire) > 0 && wire[0] != framed && wire[0] != byteOrderMark:
		quoted := len(wire) == len(text)+2 && wire[0] == '"'
		if ambiguous || !quoted && !bytes.Equal(wire, text) {
			return spelling{text, wire}
		}
	// The string format has no types to keep.
	case ambiguous && builtin != "string":
		if quoted, err := document.AppendJSON(nil, doc); err == nil {
			return spelling{text, quoted}
		}
	}
	return spelling{}
}

func (s spelling) append(dst []byte) []byte {
	if s.json == nil {
		return dst
	}
	return append(append(binary.AppendUvarint(dst, uint64(len(s.text))), s.text...), s.json...)
}

func parseSpelling(data []byte) spelling {
	length, n := binary.Uvarint(data)
	if n <= 0 || length >= uint64(len(data)-n) {
		return spelling{}
	}
	return spelling{text: data[n:][:length], json: data[n:][length:]}
}

// spellingOf returns the spelling of the input that caused record, or none if the key has changed since. A timer has
// the spelling of the record that set it.
func (r *runner) spellingOf(record *plugin.Record) spelling {
	if int(record.Input) < len(r.spellings) {
		if s := r.spellings[record.Input]; record.Event == abi.EventTimer || record.Key != nil && bytes.Equal(s.text, record.Key) {
			return s
		}
	}
	return spelling{}
}

// keepStrings turns each key that was read as a string into a string document, for the json and cbor formats. Those
// would otherwise guess the type from the text, and write "42" as a number.
func (r *runner) keepStrings(slot *plan.Slot, keys []plugin.Record) (err error) {
	if builtin := r.ctx.Plugins[slot.ID].Version.Plugin.Builtin; builtin != "json" && builtin != "cbor" {
		return nil
	}
	for i := 0; err == nil && i < len(keys); i++ {
		if s := r.spellingOf(&keys[i]); bytes.HasPrefix(bytes.TrimSpace(s.json), []byte(`"`)) {
			keys[i].Kind = abi.KindDocument
			keys[i].Value, err = document.Marshal(string(s.text))
		}
	}
	return err
}

// writesPlainJSON reports whether slot is the json format with no config, so that a spelling can be written as it is.
func (r *runner) writesPlainJSON(slot *plan.Slot) bool {
	format := r.ctx.Plugins[slot.ID].Version.Plugin
	return format.Builtin == "json" && format.Config.IsEmpty()
}
