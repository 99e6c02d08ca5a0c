package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Manifest is what a processor declares about itself as it starts. abi/README.md
// specifies it. The zero Manifest, that of a module which declares none, says nothing.
type Manifest struct {
	Keys Keys `cbor:"keys"`
	// KeyPath is the field of the value that each result's key is taken from, or nil.
	KeyPath []string `cbor:"key_path"`
	// KeyFrom says in words what a changed key is made from.
	KeyFrom string `cbor:"key_from"`
	Takes   Kind   `cbor:"takes"`
	Gives   Kind   `cbor:"gives"`
	// Rows says how the rows of one key are told apart, if the processor's table can have several.
	Rows Rows `cbor:"rows"`
	// KeepsTable says that when the processor stops giving a result for a row, that row must be deleted from the sinks
	// below.
	KeepsTable bool `cbor:"keeps_table"`
	// NeedsValues says that the processor cannot do anything with a tombstone.
	NeedsValues bool `cbor:"needs_values"`
	// Stages are extra nodes to put in front of the processor. From then lists, by number, what the processor itself
	// reads.
	Stages []config.Stage `cbor:"stages"`
	From   []int          `cbor:"from"`
	// Outputs lists the named outputs. Nil allows any.
	Outputs []string `cbor:"outputs"`
	Global  Filling  `cbor:"global"`
	// KeepsTime promises two things. No result's timestamp is more than Delay milliseconds behind the timestamp of its
	// record or the due time of its timer. And the processor raises its watermark to its records' timestamps.
	KeepsTime bool  `cbor:"keeps_time"`
	Delay     int64 `cbor:"delay"`
	// Grace, unless nil, is the grace period that is included in the due time of each of the processor's watermark
	// timers, and in a Delay that is not zero. It may be changed while there is state.
	Grace *int64 `cbor:"grace"`
	// GraceIsNew says that state from before the module declared a grace was written with none.
	GraceIsNew bool `cbor:"grace_is_new"`
	// AnyOrder says that the processor's final state does not depend on the order of its records.
	AnyOrder bool `cbor:"any_order"`
	// SilentTimers says that the processor's timers only delete what has expired, so `run --finish` need not fire them.
	SilentTimers bool `cbor:"silent_timers"`
	// LazyTimers says that no result depends on when the processor's watermark timers fire, so they may be stored and
	// fired in bundles.
	LazyTimers bool `cbor:"lazy_timers"`
	// HoldsUpdates says that the processor holds updates back, and emits them from wall-clock timers.
	HoldsUpdates bool `cbor:"holds_updates"`
	// Stores is indexed like the node's stores, and may be shorter.
	Stores []StoreUse `cbor:"stores"`
}

// Manifests holds the manifest of each processor, by Node.ID.
type Manifests map[string]Manifest

// Keys says whether a processor's results have the keys of their inputs.
type Keys string

// If a processor declares neither of these, the host compares the keys of its inputs and results as it runs.
const (
	KeysKept    Keys = "kept"
	KeysChanged Keys = "changed"
)

// Kind says what the records on an edge mean.
type Kind string

const (
	// Events are records that are independent of each other.
	Events Kind = "events"
	// Table records each replace the one before with the same key.
	Table Kind = "table"
	// Changes is only for Takes. The processor gets events, or else a table's records, each with the record that it
	// replaces.
	Changes Kind = "changes"
)

// Rows says how the rows of one key are told apart. By default a key has one.
type Rows string

const (
	// RowsNamed each come with a name.
	RowsNamed Rows = "named"
	// RowsUnnamed cannot be told apart.
	RowsUnnamed Rows = "unnamed"
)

// Filling says how a processor fills a global. One that does not say writes the store itself.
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
	By Reach `cbor:"by"`
	// Path leads into the value, for ByPath.
	Path []string `cbor:"path"`
	// Fields replaces Path when the entries are found by a structure of several fields. It has the path of each field.
	Fields map[string][]string `cbor:"fields"`
	// NeverExpires says that the entries refer to each other, so the store can have no TTL.
	NeverExpires bool   `cbor:"never_expires"`
	Access       Access `cbor:"access"`
	// Layout names what the entries are. Nodes that share a store must agree on it.
	Layout string `cbor:"layout"`
	// Meaning names each setting that gives the entries their meaning, as in window: size 1h.
	Meaning map[string]string `cbor:"meaning"`
	// History, unless zero, makes a reader see each entry as it was at the timestamp of the reader's record. It is how
	// many milliseconds that timestamp may be behind the node's progress.
	History int64 `cbor:"history"`
}

// Reach says how a processor finds the store entries that a record needs. By default it uses the record's key.
type Reach string

const (
	// ByPath is a field of the value.
	ByPath Reach = "path"
	// ByOther is something that the host cannot route by.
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

// maxSpan, far more than any window, keeps sums of times from overflowing.
const maxSpan = 1 << 55

// Check returns an error for a value that the ABI does not have.
func (m Manifest) Check(stores int) error {
	problems := []error{
		oneOf("keys", m.Keys, KeysKept, KeysChanged),
		oneOf("takes", m.Takes, Events, Table, Changes),
		oneOf("rows", m.Rows, RowsNamed, RowsUnnamed),
		m.checkStages(stores),
		oneOf("gives", m.Gives, Events, Table),
		oneOf("global", m.Global, FillsLatest, FillsResults, FillsNever),
	}
	for _, use := range m.Stores {
		problems = append(problems, oneOf("by", use.By, ByPath, ByOther, ByTask), oneOf("access", use.Access, AccessRead, AccessExclusive))
		if use.By == ByPath && use.Path == nil && len(use.Fields) == 0 {
			problems = append(problems, errors.New("by is path, and there is no path; an empty list means the whole value"))
		}
	}
	if m.Delay < 0 || m.Delay > maxSpan || slices.ContainsFunc(m.Stores, func(use StoreUse) bool { return use.History < 0 || use.History > maxSpan }) {
		problems = append(problems, fmt.Errorf("a delay or a history must be from 0 to %d ms", maxSpan))
	}
	if m.Grace != nil && (*m.Grace < 0 || *m.Grace > maxSpan) {
		problems = append(problems, fmt.Errorf("a grace must be from 0 to %d ms", maxSpan))
	}
	if len(m.Stores) > stores {
		problems = append(problems, fmt.Errorf("it describes %d stores, and the node names %d", len(m.Stores), stores))
	}
	return cmp.Or(problems...)
}

func oneOf[T ~string](field string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s is %.40q, and must be one of %q or be left out", field, value, choices)
}

// Use returns how the processor uses its store of that index.
func (m Manifest) Use(index int) StoreUse {
	if index < len(m.Stores) {
		return m.Stores[index]
	}
	return StoreUse{}
}
