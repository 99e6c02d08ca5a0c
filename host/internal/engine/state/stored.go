package state

import (
	"encoding/binary"

	"github.com/wasmstreams/wasmstreams/abi"
)

// The stored form of a value is, in order: one byte with its kind and these flags; with flagStamped, the time of its
// last write (8 bytes); with flagVersioned, the store's version that wrote it (4 bytes); and the value. A value without
// flagVersioned has version 1. Numbers are big-endian.
const (
	flagStamped   = 0x80
	flagVersioned = 0x40
	stampSize     = 8
	versionSize   = 4
)

// form is a parsed stored form. A form of KindNull stands for no value.
type form struct {
	kind           abi.Kind
	stamped        bool
	stamp, version int64
	value          []byte
}

func headerSize(first byte) int {
	size := 1
	if first&flagStamped != 0 {
		size += stampSize
	}
	if first&flagVersioned != 0 {
		size += versionSize
	}
	return size
}

func (f *form) parse(stored []byte) {
	first, rest := stored[0], stored[1:]
	f.kind, f.stamped, f.version = abi.Kind(first&^(flagStamped|flagVersioned)), first&flagStamped != 0, 1
	if f.stamped {
		f.stamp, rest = int64(binary.BigEndian.Uint64(rest)), rest[stampSize:]
	}
	if first&flagVersioned != 0 {
		f.version, rest = int64(binary.BigEndian.Uint32(rest)), rest[versionSize:]
	}
	f.value = rest
}

func (f *form) appendTo(dst []byte) []byte {
	if f.kind == abi.KindNull {
		return dst
	}
	first := len(dst)
	dst = append(dst, byte(f.kind))
	if f.stamped {
		dst[first] |= flagStamped
		dst = binary.BigEndian.AppendUint64(dst, uint64(f.stamp))
	}
	if f.version > 1 {
		dst[first] |= flagVersioned
		dst = binary.BigEndian.AppendUint32(dst, uint32(f.version))
	}
	return append(dst, f.value...)
}
