// Package repair writes local copies of stores back to changelogs that have lost records.
package repair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// repair is one run of the command.
type repair struct {
	settings config.Settings
	cluster  *kafka.Cluster
	log      commits.Log
	client   *kgo.Client
	cache    *state.Cache
	last     commits.Records
	report   io.Writer
	// damaged counts the changelog partitions that have lost records, and left lists those not repaired.
	damaged int
	left    []error
}

// Run repairs every changelog partition of which this machine has a current copy, and
// reports each. The application must be stopped. Its error lists those that are left.
func Run(ctx context.Context, cluster *kafka.Cluster, settings config.Settings, topo *plan.Plan, report io.Writer) (err error) {
	if _, err := group.DescribeStopped(ctx, cluster, "repair", settings.ApplicationID, nil); err != nil {
		return err
	}
	r := &repair{settings: settings, cluster: cluster, log: commits.Log{Cluster: cluster, Topic: settings.CommitsTopic()}, report: report}
	counts, err := r.readCommits(ctx, topo)
	if err != nil {
		return err
	}
	dir, err := state.OpenDir(settings.StateDir, settings.ApplicationID)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	db, err := state.Open(dir, settings.CacheBytes, logging.Component(cluster.Log(), "state"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	r.cache = db.NewCache()
	if r.client, err = cluster.Client("repair", kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedBytes(max(8<<20, 2*settings.MaxRequestSize))); err != nil {
		return err
	}
	defer r.client.Close()

	for _, sub := range topo.Subtopologies {
		for partition := range counts[sub.ID] {
			if err := r.repairTask(ctx, sub, partition, counts[sub.ID]); err != nil {
				return err
			}
		}
	}
	if r.damaged == 0 {
		fmt.Fprintln(report, "Every changelog is whole: nothing was changed.")
	}
	return errors.Join(r.left...)
}

// readCommits returns how many tasks of each subtopology have committed.
func (r *repair) readCommits(ctx context.Context, topo *plan.Plan) (counts []int32, err error) {
	var topics []string
	for _, sub := range topo.Subtopologies {
		for _, source := range sub.Sources {
			topics = append(topics, source.Topic)
		}
	}
	inputs, err := r.cluster.ListBounds(ctx, kafka.HighWatermark, topics...)
	if err != nil {
		return nil, err
	}
	if r.last, err = r.log.Read(ctx, true, slices.Collect(maps.Keys(inputs))); err != nil {
		return nil, err
	}
	counts = make([]int32, len(topo.Subtopologies))
	for _, sub := range topo.Subtopologies {
		for p := range inputs {
			if slices.ContainsFunc(sub.Sources, func(n *plan.Node) bool { return n.Topic == p.Topic }) {
				counts[sub.ID] = max(counts[sub.ID], p.Number+1)
			}
		}
	}
	return counts, nil
}

func (r *repair) repairTask(ctx context.Context, sub *plan.Subtopology, partition, count int32) error {
	var inputs []kafka.Partition
	for _, source := range sub.Sources {
		if p := (kafka.Partition{Topic: source.Topic, Number: partition}); r.last[p].Source != 0 {
			inputs = append(inputs, p)
		}
	}
	states, err := task.OpenStateManager(r.cache, sub, partition, time.Now())
	if err != nil {
		return err
	}
	defer states.Close()

	for _, store := range states.Stores {
		p := store.Changelog
		extents, err := r.cluster.ExistingExtents(ctx, kafka.HighWatermark, p.Topic)
		if err != nil {
			return err
		}
		expected := r.last.Changelog(inputs, store, extents[p.Topic])
		loss := expected.Loss(p, extents[p.Topic])
		if loss == "" {
			continue
		}
		r.damaged++
		if err := r.checkCopy(store, inputs, expected); err != nil {
			r.left = append(r.left, fmt.Errorf("the changelog %s %s, and %w", p, loss, err))
			continue
		}
		written, err := r.rewrite(ctx, store, inputs, expected, count)
		if err != nil {
			// Not wrapped, so that an interruption gets this advice too.
			return fmt.Errorf("repairing %s: %s\n  the local copy is kept: run the command again", p, kafka.Explain(err).Error())
		}
		fmt.Fprintf(r.report, "Wrote %d entries of store %s back to %s.\n", written, logging.Printable(store.ID.Name), p)
	}
	return nil
}

// checkCopy returns why store is not known to hold all of the last commit.
func (r *repair) checkCopy(store *task.LoggedStore, inputs []kafka.Partition, expected commits.Changelog) error {
	p := store.Changelog
	const elsewhere = "run `wasmstreams repair` where its task ran last"
	var doubt string
	switch behind := expected.End - store.Offset(p.Number); {
	case store.Origin() != expected.Origin():
		return errors.New("this machine has no copy of it\n  " + elsewhere)
	case behind > 0:
		doubt = fmt.Sprintf("this machine's copy lacks its last %d offsets", behind)
	case slices.ContainsFunc(inputs, func(p kafka.Partition) bool { return r.last[p].Source == commits.Version1 }):
		doubt = "the release that made the last commit did not record whether this machine's copy is the latest"
	}
	if doubt == "" || r.settings.AcceptsLoss(p.Topic) {
		return nil
	}
	return fmt.Errorf("%s\n  %s, or add --set accept.data.loss=%s to write this copy back as it is", doubt, elsewhere, p.Topic)
}
