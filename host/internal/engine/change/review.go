// Package change judges what a changed pipeline would do to an application's state, and brings a running application to
// the point where the change is safe.
//
// Start with [Change.Review], which gives a [Verdict] on each store, repartition and input. [Change.Check] also tries
// the migrations ([Trials]). [Change.Admit] also pauses running tasks and empties repartitions, where that is needed
// (barrier.go).
//
// The package learns about the application from Kafka, mainly from the tasks' last commits. So a start, a swap, a
// deployment and `diff` reach the same verdict, with or without a running instance.
package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// Consent is what the operator has agreed to lose.
type Consent struct {
	// DroppedStores names the stores that may be dropped.
	DroppedStores []string
	// AllStores allows any store to be dropped.
	AllStores bool
	// Repartitions names the repartitions that may be dropped with their unread records.
	Repartitions []string
	// Unread allows unread records in any repartition to be processed by changed nodes, or to be dropped with the
	// repartition.
	Unread bool
}

// Change is a pipeline that is to take over an application.
type Change struct {
	Cluster  topiclog.Log
	Config   *config.Config
	Plan     *plan.Plan
	Versions plugin.Versions
	// Outline is the outline of Plan with Versions. Running is the outline of the pipeline that runs now, whose tasks
	// may not have committed yet. Running may be nil.
	Outline, Running *plan.Outline
	Consent          Consent
	// Live says that instances are running, which can empty a repartition.
	Live bool
	// Admitted says that this pipeline has been admitted before. A migration that has begun then gets no second trial.
	Admitted bool
}

// Fate is what becomes of a store, a repartition or an input.
type Fate string

// The fates.
const (
	Kept     Fate = "kept"
	New      Fate = "new"
	Migrated Fate = "migrated"
	Emptied  Fate = "emptied"
	Drained  Fate = "drained"
	Dropped  Fate = "dropped"
	Refused  Fate = "refused"
)

// Verdict says what a Change would do to one store, repartition or input.
type Verdict struct {
	// Kind is store, repartition or input.
	Kind string `json:"kind"`
	// Name is a store's, or else a topic's.
	Name string `json:"name"`
	Fate Fate   `json:"fate"`
	// Reasons says what differs. After a refusal, Ways lists what the user can do about it.
	Reasons []string `json:"reasons,omitempty"`
	Ways    []string `json:"ways,omitempty"`
}

// Review is what a Change would do.
type Review struct {
	Verdicts []Verdict
	// Irreversible says why the previous pipeline could not run again after the change, or is empty.
	Irreversible  string
	DroppedStores []string

	// NeedsAll says that all tasks must switch together: none may run the old pipeline while others run the new.
	NeedsAll bool

	// drains lists the repartitions that must be empty, and migrations the stores whose entries a plugin must convert.
	drains     []string
	migrations []*plan.Store
	// needsStop says that a verdict depends on something that a running task could change at any time, so all tasks
	// must be stopped and the review repeated.
	needsStop bool
	// withoutData is the text to publish in place of a refusal that quotes a store's entries.
	withoutData string
}

// Review gives a verdict on each store, repartition and input. It changes nothing, and tries no migration.
func (c *Change) Review(ctx context.Context) (*Review, error) {
	topics, err := c.inputTopics(ctx)
	if err != nil {
		return nil, err
	}
	// Read the topics' ends before the commits. A task commits before it writes to a changelog, so all state that is
	// seen here has a commit.
	extents, err := c.extents(ctx, slices.Concat(c.Config.ChangelogTopics(), topics)...)
	if err != nil {
		return nil, err
	}
	var inputs []topiclog.Partition
	for topic, extent := range extents {
		for number := range extent.Partitions {
			if c.Plan.Source(topic) != nil {
				inputs = append(inputs, topiclog.Partition{Topic: topic, Number: number})
			}
		}
	}
	last, err := c.lastCommits(ctx, slices.SortedFunc(slices.Values(inputs), topiclog.Partition.Compare))
	if err != nil {
		return nil, err
	}
	r := &Review{Verdicts: []Verdict{}}
	for _, sub := range c.Plan.Subtopologies {
		for _, store := range sub.Stores {
			var v Verdict
			if extent := extents[store.Changelog]; !isFilled(extent) || !c.isOrphan(sub, store, last) {
				v = c.reviewStore(r, sub, store, last, isFilled(extent))
			} else if v, err = c.reviewOrphan(ctx, r, store, extent); err != nil {
				return nil, err
			}
			r.Verdicts = append(r.Verdicts, v)
		}
	}
	c.reviewFollowers(r, extents)
	if err := c.reviewDroppedStores(ctx, r, last); err != nil {
		return nil, err
	}
	r.NeedsAll = r.Irreversible != ""
	return r, c.reviewInputs(ctx, r, last, extents)
}

// Refusal is the error for a Change that would corrupt or abandon state or records.
type Refusal struct{ Verdicts []Verdict }

func (r *Refusal) Error() string {
	var texts []string
	for _, v := range r.Verdicts {
		lines := []string{fmt.Sprintf("%s %q: %s", v.Kind, v.Name, strings.Join(v.Reasons, "; "))}
		texts = append(texts, strings.Join(append(lines, v.Ways...), "\n  "))
	}
	return strings.Join(texts, "\n")
}

// Err returns an error that is or wraps a *Refusal, or nil if nothing is refused.
func (r *Review) Err() error {
	refused := slices.DeleteFunc(slices.Clone(r.Verdicts), func(v Verdict) bool { return v.Fate != Refused || r.isRefusedWithOwner(v) })
	switch {
	case len(refused) == 0:
		return nil
	case r.withoutData != "":
		return logging.QuotingData(&Refusal{refused}, r.withoutData)
	}
	return &Refusal{refused}
}

// isRefusedWithOwner reports whether v is about the store of a stage whose owning store is refused too. One message
// is then enough.
func (r *Review) isRefusedWithOwner(v Verdict) bool {
	owner := config.OwnerOfStore(v.Name)
	return v.Kind == "store" && owner != v.Name &&
		slices.ContainsFunc(r.Verdicts, func(other Verdict) bool { return other.Kind == v.Kind && other.Name == owner && other.Fate == Refused })
}

// AsSwap is like Err, for a swap of one plugin. A swap can neither stop tasks nor migrate stores, so it is refused in
// more cases.
func (r *Review) AsSwap() error {
	err := r.Err()
	if err == nil && r.needsStop {
		err = errors.New("it changes what a store's entries mean, and the store may get its first at any time")
	}
	if err != nil {
		return fmt.Errorf("%w\n  a swap keeps every store as it is: put the change in the pipeline's file, and deploy that", err)
	}
	return nil
}
