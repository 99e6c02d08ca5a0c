// Package change judges what a changed pipeline would do to an application's state, and
// brings a running application to the point where the change is safe.
//
// All that it knows of the application comes from the tasks' last commits. So a start,
// a swap, a deployment and `diff` reach the same verdict, with or without a running instance.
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
	// DroppedStores names stores that may go.
	DroppedStores []string
	// AllStores lets any go.
	AllStores bool
	// Repartitions names some that may go with their records.
	Repartitions []string
	// Unread lets records that wait in a repartition meet the changed nodes, or go with it.
	Unread bool
}

// Change is a pipeline that is to take over an application.
type Change struct {
	Cluster  topiclog.Log
	Config   *config.Config
	Plan     *plan.Plan
	Versions plugin.Versions
	// Outline is that of Plan under Versions. Running, which may be nil, is that of what
	// runs now, whose tasks may not have committed yet.
	Outline, Running *plan.Outline
	Consent          Consent
	// Live says that instances are running, which can empty a repartition.
	Live bool
	// Admitted says that it has been let in before. A migration that has begun is then not tried again.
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

// Verdict is the fate of one thing.
type Verdict struct {
	// Kind is store, repartition or input.
	Kind string `json:"kind"`
	// Name is a store's, or else a topic's.
	Name string `json:"name"`
	Fate Fate   `json:"fate"`
	// Reasons says what differs, and Ways how to go on after a refusal.
	Reasons []string `json:"reasons,omitempty"`
	Ways    []string `json:"ways,omitempty"`
}

// Review is what a Change would do.
type Review struct {
	Verdicts []Verdict
	// Irreversible says why the pipeline before could not run again afterwards, or is empty.
	Irreversible  string
	DroppedStores []string

	// NeedsAll says that no task may go on as before while others have changed.
	NeedsAll bool

	// drains lists the repartitions that must be empty, and migrations the stores whose entries a plugin must convert.
	drains     []string
	migrations []*plan.Store
	// needsStop says that a verdict rests on what a running task could change at any time.
	needsStop bool
	// withoutData stands for the refusal if that quotes a store's entries.
	withoutData string
}

// Review changes nothing. It tries no migration.
func (c *Change) Review(ctx context.Context) (*Review, error) {
	topics, err := c.inputTopics(ctx)
	if err != nil {
		return nil, err
	}
	// Another instance commits before it writes a changelog, so in this order no state lacks its commit.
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

// Refusal is a Change that would spoil or strand something.
type Refusal struct{ Verdicts []Verdict }

func (r *Refusal) Error() string {
	var texts []string
	for _, v := range r.Verdicts {
		lines := []string{fmt.Sprintf("%s %q: %s", v.Kind, v.Name, strings.Join(v.Reasons, "; "))}
		texts = append(texts, strings.Join(append(lines, v.Ways...), "\n  "))
	}
	return strings.Join(texts, "\n")
}

// Err holds a *Refusal, unless nothing is refused.
func (r *Review) Err() error {
	refused := slices.DeleteFunc(slices.Clone(r.Verdicts), func(v Verdict) bool { return v.Fate != Refused || r.isSaidOfOwner(v) })
	switch {
	case len(refused) == 0:
		return nil
	case r.withoutData != "":
		return logging.QuotingData(&Refusal{refused}, r.withoutData)
	}
	return &Refusal{refused}
}

// isSaidOfOwner reports whether v is on a stage's store, and the store that it belongs to is refused too.
func (r *Review) isSaidOfOwner(v Verdict) bool {
	owner := config.OwnerOfStore(v.Name)
	return v.Kind == "store" && owner != v.Name &&
		slices.ContainsFunc(r.Verdicts, func(other Verdict) bool { return other.Kind == v.Kind && other.Name == owner && other.Fate == Refused })
}

// AsSwap is Err for a change of one plugin's code, which can neither stop tasks nor migrate.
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
