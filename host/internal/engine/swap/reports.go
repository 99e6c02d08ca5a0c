// Package swap replaces plugins while a pipeline runs, on every instance.
//
// A version is loaded where it is offered, and only then published to a
// compacted topic. Every instance, the publisher too, runs what that topic says.
// docs/hot-swap.md describes the rules.
package swap

import (
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// Origin says what made a version.
type Origin string

// The origins.
const (
	// FromFile is version 0, which each instance takes from its own file.
	FromFile       Origin = "file"
	FromSwap       Origin = "swap"
	FromReload     Origin = "reload"
	FromDeployment Origin = "deployment"
	FromRollback   Origin = "rollback"
)

// State is how a version fares, on one instance or on all.
type State string

// The states.
const (
	// Pending has not cut over yet, or has not said so.
	Pending    State = "pending"
	Rebuilding State = "rebuilding"
	Probation  State = "probation"
	Live       State = "live"
	Failed     State = "failed"
	RolledBack State = "rolled_back"
	Replaced   State = "replaced"
)

// Running is the version of a plugin that this instance runs.
type Running struct {
	Name     string
	Sequence int64
	// State is Probation or Live.
	State       State
	CanRollBack bool
	// Version holds the digest and the plugin's Stats. A swap may close it at any time.
	Version *plugin.Version
}

// Entry is one version in a plugin's history.
type Entry struct {
	Plugin   string    `json:"plugin"`
	Sequence int64     `json:"version"`
	Digest   string    `json:"sha256"`
	Time     time.Time `json:"time,omitzero"`
	Origin   Origin    `json:"origin"`
	Rebuild  bool      `json:"rebuild,omitempty"`
	Outcome  State     `json:"outcome"`
	// Reason says why it failed or was rolled back.
	Reason    string           `json:"reason,omitempty"`
	Cutovers  []Offset         `json:"cutovers"`
	Instances []InstanceReport `json:"instances"`
}

// Offset is the first offset of a partition that a version was given.
type Offset struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// InstanceReport is what one instance says of a version.
type InstanceReport struct {
	Process  string `json:"process_id"`
	Endpoint string `json:"endpoint,omitempty"`
	State    State  `json:"state"`
	Error    string `json:"error,omitempty"`
	// PauseMicros is the longest that a stream thread stood still for the cut-over, beyond its commit.
	PauseMicros int64 `json:"pause_us"`
	// Globals holds the cut-overs in global topics, which differ between instances.
	Globals []Offset `json:"globals,omitempty"`
}

// Result is the answer to a swap or a rollback.
type Result struct {
	Entry
	Warnings []string `json:"warnings,omitempty"`
}

// ShadowReport compares a candidate with the live version.
type ShadowReport struct {
	Plugin string `json:"plugin"`
	Digest string `json:"sha256"`
	// Compared counts records. Differing includes Errors: those on which only the candidate failed.
	Compared  int64 `json:"compared"`
	Differing int64 `json:"differing"`
	Errors    int64 `json:"errors"`
	// DifferingWrites counts the store keys that the two left with different values.
	DifferingWrites int64 `json:"differing_writes"`
	// RelativeCost is the candidate's time over the live version's, or 0 if unknown.
	RelativeCost float64      `json:"relative_cost"`
	Samples      []Difference `json:"samples"`
}

// Difference is a record on which the candidate differs, as text.
type Difference struct {
	Node      string   `json:"node"`
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	Input     string   `json:"input"`
	Live      []string `json:"live"`
	Candidate []string `json:"candidate"`
}
