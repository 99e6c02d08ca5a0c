// Package document reads and writes documents, the profile of CBOR that
// abi/README.md defines. Documents come from untrusted guests: a malformed one
// is an error, never a panic, and costs time in proportion to its size.
package document

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/wasmstreams/wasmstreams/abi"
)

// CBOR's major types.
const (
	majorUnsigned byte = iota
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple
)

// What the low five bits of a head mean in majorSimple.
const (
	simpleFalse   = 20
	simpleTrue    = 21
	simpleNull    = 22
	simpleFloat16 = 25
	simpleFloat32 = 26
	simpleFloat64 = 27
)

const (
	tagBigUnsigned = 2
	tagBigNegative = 3
	tagDecimal     = 4
)

// errMalformed is the cause of every error about a document's bytes.
var errMalformed = errors.New("malformed document")

var (
	errTruncated  = malformed("it ends in the middle of an item")
	errTrailing   = malformed("bytes follow its end")
	errIndefinite = malformed("it has an indefinite or reserved length")
	errSimple     = malformed("it has a simple value other than false, true or null")
	errMapKey     = malformed("a map key is not text")
	errUTF8       = malformed("text is not valid UTF-8")
	errTooDeep    = malformed(fmt.Sprintf("it is nested more than %d deep", abi.MaxDocumentDepth))
)

func malformed(reason string) error { return fmt.Errorf("%w: %s", errMalformed, reason) }

// head is the start of an item: its type, and its value, length or tag.
type head struct {
	major, info byte
	arg         uint64
}

func (h head) isString() bool { return h.major == majorBytes || h.major == majorText }

// readHead splits a head from b. A length that it returns is at most len(rest),
// so callers may slice and loop by it.
func readHead(b []byte) (h head, rest []byte, err error) {
	if len(b) == 0 {
		return h, nil, errTruncated
	}
	h.major, h.info, rest = b[0]>>5, b[0]&31, b[1:]
	switch {
	case h.info < 24:
		h.arg = uint64(h.info)
	case h.info > 27:
		return h, nil, errIndefinite
	default:
		size := 1 << (h.info - 24)
		if len(rest) < size {
			return h, nil, errTruncated
		}
		for _, c := range rest[:size] {
			h.arg = h.arg<<8 | uint64(c)
		}
		rest = rest[size:]
	}
	if h.major >= majorBytes && h.major <= majorMap && h.arg > uint64(len(rest)) {
		return h, nil, errTruncated
	}
	return h, rest, nil
}

// readItemHead is readHead past the tags that carry no meaning.
func readItemHead(b []byte) (head, []byte, error) {
	for {
		h, rest, err := readHead(b)
		if err != nil || h.major != majorTag || (h.arg >= tagBigUnsigned && h.arg <= tagDecimal) {
			return h, rest, err
		}
		b = rest
	}
}

func readMapKey(b []byte) (key, rest []byte, err error) {
	h, rest, err := readItemHead(b)
	if err != nil {
		return nil, nil, err
	}
	if h.major != majorText {
		return nil, nil, errMapKey
	}
	return rest[:h.arg], rest[h.arg:], nil
}

// skip returns what follows the first item of b. It counts instead of
// recursing, so depth costs nothing.
func skip(b []byte) ([]byte, error) {
	for pending := uint64(1); pending > 0; pending-- {
		h, rest, err := readHead(b)
		if err != nil {
			return nil, err
		}
		switch h.major {
		case majorBytes, majorText:
			rest = rest[h.arg:]
		case majorArray:
			pending += h.arg
		case majorMap:
			pending += 2 * h.arg
		case majorTag:
			pending++
		}
		b = rest
	}
	return b, nil
}

// appendHead writes the shortest head.
func appendHead(dst []byte, major byte, arg uint64) []byte {
	major <<= 5
	switch {
	case arg < 24:
		return append(dst, major|byte(arg))
	case arg <= math.MaxUint8:
		return append(dst, major|24, byte(arg))
	case arg <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, major|25), uint16(arg))
	case arg <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, major|26), uint32(arg))
	}
	return binary.BigEndian.AppendUint64(append(dst, major|27), arg)
}
