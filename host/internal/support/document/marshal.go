package document

import (
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Raw is a document that Marshal embeds, and Unmarshal extracts, as it is. An
// empty Raw is written as null.
type Raw = cbor.RawMessage

var (
	encoder = must(cbor.EncOptions{
		NilContainers: cbor.NilContainerAsEmpty,
		IndefLength:   cbor.IndefLengthForbidden,
	}.EncMode())
	decoder = must(cbor.DecOptions{
		// The library counts a decimal's pair as a level.
		MaxNestedLevels:      abi.MaxDocumentDepth + 1,
		IndefLength:          cbor.IndefLengthForbidden,
		DefaultMapType:       reflect.TypeFor[map[string]any](),
		FieldNameMatching:    cbor.FieldNameMatchingCaseSensitive,
		UnrecognizedTagToAny: cbor.UnrecognizedTagContentToAny,
	}.DecMode())
)

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}

// Marshal encodes v by its `cbor` tags. A struct's fields keep their order, and
// nil slices and maps are empty. Strings may quote a guest or a record, so each
// byte of theirs that is not UTF-8 becomes a question mark.
func Marshal(v any) ([]byte, error) {
	doc, err := encoder.Marshal(v)
	if err != nil {
		return nil, err
	}
	for rest := doc; len(rest) > 0; {
		var h head
		if h, rest, err = readHead(rest); err != nil {
			return nil, err
		}
		if h.major == majorText {
			repairText(rest[:h.arg])
		}
		if h.isString() {
			rest = rest[h.arg:]
		}
	}
	return doc, nil
}

func repairText(text []byte) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			text[0] = '?'
		}
		text = text[size:]
	}
}

// Unmarshal decodes doc into v by its `cbor` tags, and passes over fields that
// v lacks.
func Unmarshal(doc []byte, v any) error {
	if err := decoder.Wellformed(doc); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return decoder.Unmarshal(doc, v)
}
