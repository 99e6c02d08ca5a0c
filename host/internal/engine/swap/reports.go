// Package swap replaces a plugin (a swap) or the whole pipeline (a deployment) on every running instance.
//
// The instance that receives a new version loads and checks it, and only then publishes it to the plugins topic, the
// compacted topic APP-plugins. Every instance, including the publisher, runs what that topic says. The moment when a
// task switches to a version is its cut-over. A new version is on probation for a while, and is rolled back if it fails
// in that time. docs/hot-swap.md and docs/changing.md describe the rules.
//
// Start with [Fleet], which is one instance's view of all the instances, and with the ledger (ledger.go), which is the
// content of the topic in memory. A [Manager] is one deployment as loaded on this instance. A swap goes from
// [Manager.Swap] through publish.go to follow.go. A deployment goes from [Fleet.Deploy] through propose.go to
// deploy_follow.go.
package swap

import (
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// Origin says what made a version.
type Origin string

// The origins.
const (
	// FromFile is version 0, which each instance takes from its own file.
	FromFile   Origin = "file"
	FromSwap   Origin = "swap"
	FromReload Origin = "reload"
	// FromDeploy is a deployment that was requested, as by `wasmstreams deploy`. FromDeployment is one that an instance
	// made by starting with changed files.
	FromDeploy     Origin = "deploy"
	FromDeployment Origin = "deployment"
	FromRollback   Origin = "rollback"
)

// State is the status of a version, on one instance or on all.
type State string

// The states.
const (
	// Pending means that an instance has not cut over yet, or has not reported that it has.
	Pending    State = "pending"
	Rebuilding State = "rebuilding"
	Probation  State = "probation"
	Live       State = "live"
	Failed     State = "failed"
	RolledBack State = "rolled_back"
	Replaced   State = "replaced"

	// The remaining states are for deployments. Waiting means that an instance needs new files to load the deployment.
	// Refused means that the deployment was called off before it ran.
	Preparing State = "preparing"
	Ready     State = "ready"
	Waiting   State = "waiting"
	Refused   State = "refused"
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

// Entry is one version in the history of a plugin, or of the whole pipeline.
type Entry struct {
	Plugin   string    `json:"plugin,omitempty"`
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
	// Current marks the version that runs now. For that version, RollbackTo is what a rollback would restore, if
	// anything.
	Current    bool         `json:"current,omitempty"`
	RollbackTo *EarlierCode `json:"rollback_to,omitempty"`
	// Restores is what a rollback has brought back.
	Restores *EarlierCode `json:"restores,omitempty"`
}

// EarlierCode identifies code by the version that introduced it. Sequence is nil once that version has left the
// history.
type EarlierCode struct {
	Sequence *int64 `json:"version"`
	Digest   string `json:"sha256"`
}

// Offset is a cut-over: the first offset of a partition that a version was given.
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
	// PauseMicros is the longest that any stream thread was paused for the cut-over, not counting its commit.
	PauseMicros int64 `json:"pause_us"`
	// Globals holds the cut-overs in global topics, which differ between instances.
	Globals []Offset `json:"globals,omitempty"`
}

// Result is the answer to a swap or a rollback.
type Result struct {
	Entry
	Warnings []string `json:"warnings,omitempty"`
}

// Preview is what a file would do to an application.
type Preview struct {
	// Running says whether any instance is running. Over is the number of the live deployment, or 0 if none is known.
	Running bool  `json:"running"`
	Over    int64 `json:"over,omitempty"`
	// Changes is false if the file is the live deployment's, and nothing in it is refused.
	Changes bool             `json:"changes"`
	Nodes   []NodeChange     `json:"nodes"`
	State   []change.Verdict `json:"state"`
	// Irreversible is as in change.Review.
	Irreversible string `json:"irreversible,omitempty"`
}

// NodeChange is a node, by its ID, that is added, removed or changed.
type NodeChange struct {
	Node   string `json:"node"`
	Change string `json:"change"`
}

// ShadowReport compares a candidate with the live version.
type ShadowReport struct {
	Plugin string `json:"plugin"`
	Digest string `json:"sha256"`
	// Compared counts records. Differing includes Errors: those on which only the candidate failed.
	Compared  int64 `json:"compared"`
	Differing int64 `json:"differing"`
	Errors    int64 `json:"errors"`
	// DifferingWrites counts the store keys that the two versions left with different values.
	DifferingWrites int64 `json:"differing_writes"`
	// RelativeCost is the candidate's time over the live version's, or 0 if unknown.
	RelativeCost float64      `json:"relative_cost"`
	Samples      []Difference `json:"samples"`
}

// Difference is a record on which the candidate differs, as text.
type Difference struct {
	// Endpoint is that of the instance which had the record.
	Endpoint  string   `json:"endpoint"`
	Node      string   `json:"node"`
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Offset    int64    `json:"offset"`
	Input     string   `json:"input"`
	Live      []string `json:"live"`
	Candidate []string `json:"candidate"`
}
