package change

import (
	"context"
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/migration"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// Trials tries migrations on the changelogs, before any entry has changed. A second
// use reads only what has been written since the first. The zero value is ready.
type Trials struct{ byChangelog map[string]*migration.Trial }

// Close frees the plugins.
func (t *Trials) Close() {
	for _, trial := range t.byChangelog {
		trial.Close()
	}
}

// Try runs a trial of each migration that r calls for, and changes a store's verdict to Refused if its trial fails.
func (t *Trials) Try(ctx context.Context, c *Change, r *Review) error {
	if t.byChangelog == nil {
		t.byChangelog = map[string]*migration.Trial{}
	}
	for _, store := range r.migrations {
		var err error
		trial := t.byChangelog[store.Changelog]
		if trial == nil {
			trial, err = migration.NewTrial(c.Cluster, c.Plan, c.Versions, store)
		}
		if err == nil {
			t.byChangelog[store.Changelog], err = trial, trial.CatchUp(ctx)
			if _, failed := errors.AsType[*migration.Failed](err); err != nil && !failed {
				return err
			}
		}
		if err != nil {
			v := &r.Verdicts[slices.IndexFunc(r.Verdicts, func(v Verdict) bool { return v.Kind == "store" && v.Name == store.Name })]
			v.Fate, v.Reasons = Refused, []string{err.Error()}
			if text, withheld := logging.WithoutData(err); withheld {
				r.withoutData = text
			}
		}
	}
	return nil
}

// Check runs Review and then the trials. It returns a *Refusal unless the Change may go ahead.
func (c *Change) Check(ctx context.Context, trials *Trials) (*Review, error) {
	review, err := c.Review(ctx)
	if err == nil && review.Err() == nil {
		err = trials.Try(ctx, c, review)
	}
	if err != nil {
		return nil, err
	}
	return review, review.Err()
}
