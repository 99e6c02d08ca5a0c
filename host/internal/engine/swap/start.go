package swap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// joinTime is how long an instance that has just started may be missing from the group.
const joinTime = 10 * time.Second

// Start decides which pipeline the instance runs, checks it against the application's state, and creates its topics.
// The instance runs its own files, unless the other instances have moved on to a later deployment.
func (f *Fleet) Start(ctx context.Context) (Run, error) {
	err := <-f.firstSync
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		// Going on is safe, because a task that has run a swap or a deployment will refuse to open.
		f.cfg.Log.Warn("Running the instance's own files, since the fleet's versions cannot be read", "error", err)
	} else if err != nil {
		return Run{}, fmt.Errorf("reading the plugins' versions: %w", err)
	}
	last, err := f.lastFiles()
	if err != nil {
		return Run{}, err
	}
	for {
		m, err := f.choose(ctx, last)
		if errors.Is(err, errOvertaken) {
			continue
		} else if err != nil {
			return Run{}, err
		}
		own := f.running
		f.update(func() { f.running, f.rollout = m, f.rolloutUnder(m) })
		if own != m {
			f.discard(own)
		}
		f.saveFiles()
		return m.run(f.rollout), nil
	}
}

// rolloutUnder returns the ledger's rollout. If m is not the ledger's live deployment, it returns the rollout as of the
// last step of m. The caller must hold the lock.
func (f *Fleet) rolloutUnder(m *Manager) task.Rollout {
	b := f.ledger.deployments()
	if live := b.live(); live == nil || live.ID != m.version.ID {
		return task.Rollout{Version: m.version.Sequence, LiveAt: b.stepOf(m.version), Step: b.stepOf(m.version)}
	}
	return b.rollout()
}

// choose joins the live deployment or deploys the instance's files, and returns the one to run. It returns errOvertaken
// if another deployment comes first. The argument last is the digest of the files that the instance ran with before, or
// is empty.
func (f *Fleet) choose(ctx context.Context, last string) (*Manager, error) {
	own := f.running
	var live *version
	var newestFile string
	f.update(func() { live, newestFile = f.ledger.deployments().live(), f.ledger.deployments().newestFile })
	if live != nil && (live.Code.Digest == own.digest || newestFile == own.digest) {
		return f.join(ctx, live, newestFile != own.digest)
	}
	others, err := f.others(ctx)
	if err != nil {
		return nil, err
	}
	if live != nil && last == own.digest && len(others) > 0 {
		// The instance has only been restarted, and the new files that the others have deployed have not reached it
		// yet.
		return f.join(ctx, live, false)
	}
	return own, f.deployAtStart(ctx, live, len(others) > 0)
}

// join loads the live deployment. With isNewest, it also publishes that the instance's files are the newest.
func (f *Fleet) join(ctx context.Context, live *version, isNewest bool) (m *Manager, err error) {
	m = f.running
	if live.Code.Digest != m.digest {
		f.cfg.Log.Info("Running the fleet's deployment, not the instance's files", "version", live.Sequence, "origin", string(live.Origin))
		if m, err = f.load(ctx, live); err != nil {
			// Do not wrap err: a caller that found config.Errors in it would report a mistake in the local file.
			err = fmt.Errorf("the fleet runs deployment %d, which does not load here: %s\n"+
				"  give this instance the fleet's files, or change its own to deploy them; to run them alone, set plugins.swap: false", live.Sequence, err.Error())
		}
	} else {
		err = m.become(ctx, live)
	}
	if err == nil {
		err = f.admitAgain(ctx, m)
	}
	if err == nil && isNewest {
		err = f.append(ctx, record{Plugin: task.PipelineName, File: m.digest})
	}
	if err == nil {
		return m, nil
	}
	if m != f.running {
		f.discard(m)
	}
	if f.versionLog.sync(ctx, false) == nil && !f.isLive(live) {
		return nil, errOvertaken
	}
	return nil, err
}

// admitAgain checks a deployment that is already live against the state. A new value of a ${…}, or a new release, may
// have changed what the deployment does.
func (f *Fleet) admitAgain(ctx context.Context, m *Manager) error {
	var trials change.Trials
	defer trials.Close()
	c := m.change(change.Consent{DroppedStores: slices.Concat(m.version.Dropped, f.cfg.Consent.DroppedStores), Unread: true})
	c.Admitted = true
	if _, err := c.Check(ctx, &trials); err != nil {
		return err
	}
	return f.cfg.Host.Provide(ctx, m.Pipeline)
}

// deployAtStart deploys the instance's own files. It uploads them to the plugins topic only if other instances may need
// them, since a config may hold a secret that the user never meant to share.
func (f *Fleet) deployAtStart(ctx context.Context, live *version, othersRun bool) error {
	var pending *version
	f.update(func() { pending = f.ledger.deployments().pending() })
	if pending != nil {
		// The author of the pending deployment may be waiting for this instance's report.
		err := f.append(ctx, f.reportOn(pending, InstanceReport{State: Waiting}))
		if err == nil {
			_, _, err = f.settled(ctx)
		}
		return cmp.Or(err, errOvertaken)
	}
	p := &proposal{Fleet: f, next: f.running, origin: FromDeployment, consent: f.cfg.Consent, over: live, file: f.running.digest}
	defer p.trials.Close()
	// An application that never swaps can do without the topic. Upkeep warns if it cannot be read.
	brief, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	if live == nil {
		err := f.versionLog.sync(brief, true)
		if p.withoutTopic = err != nil; p.withoutTopic && f.versionLog.following() {
			f.warnOfNoSwaps(err)
		}
	}
	c, err := p.examine(ctx, othersRun && !p.withoutTopic)
	if err != nil || p.withoutTopic {
		return err
	}
	// A pipeline of globals alone has no group to show who else runs it.
	unseen := live != nil && live.Author != f.cfg.Dir.ProcessID && (time.Since(live.Time) < joinTime || len(p.next.Plan.Subtopologies) == 0)
	var inUse bool
	f.update(func() { inUse = f.ledger.holdsCode() })
	if othersRun || unseen || inUse {
		f.cfg.Log.Info("Deploying the instance's files to the fleet", "version", p.v.Sequence)
		err = p.carryOut(ctx, c)
	} else {
		err = p.enterAlone(ctx)
	}
	if err == nil {
		f.update(func() { p.next.version = p.v })
	}
	return err
}

// enterAlone publishes the version for an instance that runs alone: it uploads no bundle, and takes no steps.
func (p *proposal) enterAlone(ctx context.Context) error {
	replaced := p.replacedPlugins()
	if err := p.publishVersion(ctx); err != nil {
		return err
	}
	p.recordPlugins(ctx, replaced)
	p.tidy(ctx, task.PipelineName, cmp.Or(p.over, &version{}).uploadsNotIn(p.v))
	return nil
}

// Preview says what starting on the instance's own files would do, or deploying them if others run. It changes nothing.
func (f *Fleet) Preview(ctx context.Context) (Preview, error) {
	if err := <-f.firstSync; err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return Preview{}, fmt.Errorf("reading the plugins' versions: %w", err)
	}
	others, err := f.others(ctx)
	if err != nil {
		return Preview{}, err
	}
	p := &proposal{Fleet: f, next: f.running, origin: FromDeploy, v: &version{}}
	defer p.trials.Close()
	f.update(func() {
		p.over = f.ledger.deployments().live()
		p.v.Code.Plugins = p.bases()
	})
	if err := p.next.resolve(ctx, p.v.Code.Plugins); err != nil {
		return Preview{}, err
	}
	c := p.next.change(f.cfg.Consent)
	c.Live = len(others) > 0
	review, err := c.Review(ctx)
	if err == nil {
		err = p.trials.Try(ctx, c, review)
	}
	if err != nil {
		return Preview{}, err
	}
	p.noteLostSwaps()
	preview := Preview{Running: c.Live, State: review.Verdicts, Nodes: []NodeChange{}, Irreversible: review.Irreversible}
	if p.over != nil {
		preview.Over, preview.Nodes = p.over.Sequence, p.next.nodeChanges(p.over.Code.Outline)
	}
	preview.Changes = p.over == nil || p.over.Code.Digest != p.next.digest ||
		slices.ContainsFunc(preview.State, func(v change.Verdict) bool { return v.Fate == change.Refused })
	return preview, nil
}
