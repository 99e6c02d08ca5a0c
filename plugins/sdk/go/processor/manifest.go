package processor

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Manifest tells the host what a processor does, so that it can repartition where
// that is needed, and refuse a pipeline that would go wrong. Every field may be left out.
type Manifest struct {
	Keys Keys `doc:"keys"`
	// KeyPath is the field of the value that each result's key is taken from.
	KeyPath []string `doc:"key_path"`
	// KeyFrom says in words what a changed key is made from. An edit that changes
	// this text is refused where a store below has entries under the old keys.
	KeyFrom string `doc:"key_from"`
	// Takes is Events if the processor adds up or pairs its records, which would be wrong for a table's
	// updates. It is Table if it keeps the rows of tables, and Changes if it can take a row back.
	Takes Kind `doc:"takes"`
	// Gives is what the main output carries. By default that is what came in.
	Gives Kind `doc:"gives"`
	// Rows is for a table that has several rows for a key.
	Rows Rows `doc:"rows"`
	// KeepsTable says that it writes no store, and that a row for which it no longer gives a result is to leave the sinks below.
	KeepsTable bool `doc:"keeps_table"`
	// NeedsValues says that it can make nothing of a tombstone, so the host keeps a table's from it where it can.
	NeedsValues bool `doc:"needs_values"`
	// Outputs lists the named outputs. Nil allows any.
	Outputs []string `doc:"outputs"`
	Global  Filling  `doc:"global"`
	// KeepsTime says that each result has its record's timestamp or its timer's due time, less Delay
	// milliseconds at most, and that the watermark is advanced to records' timestamps.
	KeepsTime bool  `doc:"keeps_time"`
	Delay     int64 `doc:"delay"`
	// AnyOrder says that what is stored in the end does not depend on the order of the records.
	AnyOrder bool `doc:"any_order"`
	// SilentTimers says that timers only delete what has expired, so that the end of a batch leaves them.
	SilentTimers bool `doc:"silent_timers"`
	// Stores describes the node's stores, in their order.
	Stores []StoreUse `doc:"stores"`
}

// Keys says whether results have the keys of their inputs.
type Keys string

// If a processor says neither, the host stops at a changed key that reaches a store.
const (
	KeysKept    Keys = "kept"
	KeysChanged Keys = "changed"
)

// Kind says what records mean.
type Kind string

const (
	// Events each stand for themselves.
	Events Kind = "events"
	// Table records each replace the one before with the same key.
	Table Kind = "table"
	// Changes can only be taken. They are events, or else a table's records, each with [Context.Old].
	Changes Kind = "changes"
)

// Rows says how the rows of one key are told apart. By default a key has one.
type Rows string

const (
	// RowsNamed are each emitted with [Context.EmitRow].
	RowsNamed Rows = "named"
	// RowsUnnamed cannot be told apart, so nothing can follow their changes.
	RowsUnnamed Rows = "unnamed"
)

// Filling says how a processor fills a global. By default it writes the store itself.
type Filling string

const (
	// FillsLatest writes the store itself, and needs only each key's latest record.
	FillsLatest Filling = "latest"
	// FillsResults has the host store its results.
	FillsResults Filling = "results"
	// FillsNever cannot fill a global.
	FillsNever Filling = "never"
)

// StoreUse is how a processor uses one store.
type StoreUse struct {
	By Reach `doc:"by"`
	// Path leads into the value, for ByPath.
	Path   []string `doc:"path"`
	Access Access   `doc:"access"`
	// Layout names what the entries are. Nodes that share a store must agree on it.
	Layout string `doc:"layout"`
	// Meaning names each setting that gives the entries their meaning, as in {"window": "1h"}.
	// An edit that changes the text under a name is refused while the store has state.
	// Adding or removing a name is harmless.
	Meaning map[string]string `doc:"meaning"`
	// History, with AccessRead, has Get answer as of the record's timestamp, for a record up to this many milliseconds out of order.
	History int64 `doc:"history"`
}

// Reach says what picks the entries that a record needs. By default that is its key.
type Reach string

const (
	// ByPath is a field of the value. The host routes records by it.
	ByPath Reach = "path"
	// ByOther is something else. The user must say that the input is partitioned by it.
	ByOther Reach = "other"
	// ByTask means that any task's part of the store will do.
	ByTask Reach = "task"
)

// Access says what a processor does to a store. By default it reads and writes.
type Access string

const (
	// AccessRead never writes.
	AccessRead Access = "read"
	// AccessExclusive must be the only writer.
	AccessExclusive Access = "exclusive"
)

// Declare hands the host the processor's manifest.
func (s *Setup) Declare(m Manifest) error {
	// A nil list would be encoded as an empty one, which says more.
	orNull := func(names []string) *[]string {
		if names == nil {
			return nil
		}
		return &names
	}
	doc, err := value.Encode(m)
	if err == nil {
		doc, err = value.With(doc, "key_path", orNull(m.KeyPath))
	}
	if err == nil {
		doc, err = value.With(doc, "outputs", orNull(m.Outputs))
	}
	if err == nil {
		host.Calls.Declare(doc)
	}
	return err
}
