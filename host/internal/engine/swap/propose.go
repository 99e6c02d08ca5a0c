package swap

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// proposal is a deployment that this instance is checking and publishing to the others.
type proposal struct {
	*Fleet
	next    *Manager
	origin  Origin
	consent change.Consent
	// over is the live deployment that the proposal replaces, or nil. The proposal is dropped if another deployment
	// comes first.
	over *version
	// running is this instance's Manager for over, or nil if this instance does not run over.
	running *Manager
	// file is the digest of the instance's own files, if that is what is deployed.
	file   string
	reason string
	// request is the caller's id for the request, as in Options.
	request string
	// withoutTopic says that the plugins topic cannot be used.
	withoutTopic bool

	v      *version
	review *change.Review
	trials change.Trials
	// lostSwaps holds the warnings of noteLostSwaps.
	lostSwaps []string
}

// settled waits until no deployment is pending. It returns the live deployment, or nil, and the digest of the newest
// files.
func (f *Fleet) settled(ctx context.Context) (live *version, newestFile string, err error) {
	for {
		var pending *version
		f.update(func() {
			b := f.ledger.deployments()
			live, pending, newestFile = b.live(), b.pending(), b.newestFile
		})
		if pending == nil || ctx.Err() != nil {
			return live, newestFile, ctx.Err()
		}
		f.callOffOrphan(ctx)
		wait, cancel := context.WithTimeout(ctx, upkeepInterval)
		_ = f.await(wait, func() bool { return f.ledger.deployments().pending() != pending })
		cancel()
	}
}

// others lists the other processes of the group that follow deployments.
func (f *Fleet) others(ctx context.Context) (processes []string, err error) {
	if !f.shared() {
		return nil, nil
	}
	err = f.cluster.Persist(ctx, "describing the group", func() (err error) {
		processes, err = group.Followers(ctx, f.cluster.Requestor(), f.cfg.Settings.ApplicationID)
		return err
	})
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		// Only a pipeline with tasks needs access to the group, and it reports this error when it joins.
		return nil, nil
	}
	return slices.DeleteFunc(processes, func(id string) bool { return id == f.cfg.Dir.ProcessID }), err
}

// examine builds the version p.v, and checks all that can be checked before that is published. It creates topics only
// after every check has passed.
func (p *proposal) examine(ctx context.Context, live bool) (c *change.Change, err error) {
	p.v = &version{Sequence: 1, ID: rand.Text(), Time: time.Now().UTC().Truncate(time.Millisecond), Origin: p.origin, Reason: p.reason, Author: p.cfg.Dir.ProcessID}
	p.v.Request = p.request
	p.update(func() {
		b := p.ledger.deployments()
		p.v.Sequence, p.v.File = max(b.sequence(), p.Fleet.running.version.Sequence)+1, cmp.Or(p.file, b.newestFile)
		p.v.Code = code{Digest: p.next.digest, Plugins: p.bases()}
	})
	if err := p.next.resolve(ctx, p.v.Code.Plugins); err != nil {
		return nil, err
	}
	p.v.Code.Outline = p.next.outline.Nodes
	c = p.next.change(p.consent)
	c.Live = live
	if p.running != nil {
		c.Running = p.running.outline
		if p.origin == FromRollback {
			c.Consent.Repartitions = p.running.Plan.DeadEndsIn(p.next.Plan)
		}
	}
	if live && p.shared() && p.over != nil && (p.running == nil || len(p.running.Plan.Subtopologies) > 0) {
		if err := c.AwaitTakeOver(ctx, p, p.over.Sequence); err != nil {
			return nil, err
		}
	}
	if p.review, err = c.Check(ctx, &p.trials); err != nil {
		return nil, err
	}
	if err := p.checkAlone(ctx); err != nil {
		return nil, err
	}
	for _, v := range p.review.Verdicts {
		if v.Kind == "store" && v.Reasons != nil {
			p.cfg.Log.Info("A store changes, as the file says", "store", v.Name, "fate", string(v.Fate), "how", strings.Join(v.Reasons, "; "))
		}
	}
	p.v.Dropped, p.v.Irreversible = p.review.DroppedStores, p.review.Irreversible
	p.noteEarlier()
	p.noteLostSwaps()
	return c, p.cfg.Host.Provide(ctx, p.next.Pipeline)
}

// checkAlone is for instances that do not share versions through the plugins topic. It refuses a change that all
// instances must make together, if any other instance is running.
func (p *proposal) checkAlone(ctx context.Context) error {
	if p.shared() && !p.withoutTopic || !p.review.NeedsAll && (p.running == nil || p.running.Plan.Hash == p.next.Plan.Hash) {
		return nil
	}
	described, err := group.Fetch(ctx, p.cluster.Requestor(), p.cfg.Settings.ApplicationID)
	if err != nil {
		return err
	}
	for _, member := range described.Members {
		if member.InstanceID != p.cfg.Dir.ProcessID {
			return errors.New("every instance must make this change at once, and the others cannot follow without the topic of versions\n  stop every instance, and then start them on it")
		}
	}
	return nil
}

// bases returns the base version of each plugin in the deployment. A plugin that the files change gets a new version.
// The caller must hold the lock.
func (p *proposal) bases() map[string]pluginBase {
	bases := map[string]pluginBase{}
	for name, t := range p.next.plugins {
		swaps, before := p.ledger.of(name), pluginBase{}
		if p.over != nil {
			before = p.over.Code.Plugins[name]
		} else if swaps.current != nil {
			before.File = swaps.current.File
		}
		switch {
		case before.File == t.file:
			bases[name] = before
		case swaps.current == nil && before.Sequence == 0 && (p.running == nil || p.running.plugins[name] == nil):
			bases[name] = pluginBase{File: t.file}
		default:
			base := pluginBase{File: t.file, Sequence: max(swaps.sequence(), before.Sequence) + 1, ID: p.v.ID}
			if p.origin == FromRollback {
				base.Swapped = p.over.Earlier[0].Plugins[name].Swapped
			}
			bases[name] = base
		}
	}
	return bases
}

// noteEarlier sets what rollbacks of the new deployment return to, and its probation time. It skips a deployment that
// has not passed probation, so that one bad version is never rolled back to another.
func (p *proposal) noteEarlier() {
	if p.over == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.v.Over = p.over.Sequence
	switch {
	case p.origin == FromRollback:
		p.v.Earlier = slices.Clone(p.over.Earlier[1:])
	case !p.ledger.deployments().passed(p.over):
		p.v.Earlier = slices.Clone(p.over.Earlier)
	case p.over.Code.Upload != upload{} || p.running != nil:
		replaced := p.over.Code
		replaced.Plugins = maps.Clone(replaced.Plugins)
		for name, base := range replaced.Plugins {
			if swap := p.ledger.of(name).current; swap != nil && swap.File == base.File && swap.Sequence > base.Sequence {
				base.Swapped = &swap.Code
				replaced.Plugins[name] = base
			}
		}
		p.v.Earlier = append([]code{replaced}, p.over.Earlier[:min(len(p.over.Earlier), keptCode-1)]...)
	}
	if p.v.reversible() && p.v.Irreversible == "" {
		p.v.ProbationMillis = p.cfg.Settings.PluginProbation.Milliseconds()
	}
}

// publishVersion publishes p.v. It returns errOvertaken if another deployment has come since p.over.
func (p *proposal) publishVersion(ctx context.Context) (err error) {
	overtaken := func() bool {
		b := p.ledger.deployments()
		return b.live() != p.over || b.pending() != nil || b.sequence() >= p.v.Sequence
	}
	var late bool
	if p.update(func() { late = overtaken() }); late {
		return errOvertaken
	}
	if err := p.append(ctx, record{Plugin: task.PipelineName, Sequence: p.v.Sequence, Version: p.v}); err != nil {
		return err
	}
	p.update(func() {
		if winner := p.ledger.deployments().version(p.v.Sequence); winner == nil || winner.ID != p.v.ID {
			err = errOvertaken
		}
	})
	return err
}

// carryOut uploads and publishes an examined proposal, and takes it through its steps. It returns nil once the version
// is live.
func (p *proposal) carryOut(ctx context.Context, c *change.Change) (err error) {
	p.v.Proposed = true
	p.update(func() { p.proposed = p.v.ID })
	defer p.update(func() { p.proposed = "" })
	if p.origin == FromRollback {
		p.v.Code.Upload = p.over.Earlier[0].Upload
	} else if p.v.Code.Upload, err = p.uploadBundle(ctx, p.next.bundle); err != nil {
		return err
	}
	if len(p.v.Earlier) > 0 && p.v.Earlier[0].Upload == (upload{}) {
		if p.v.Earlier[0].Upload, err = p.uploadBundle(ctx, p.running.bundle); err != nil {
			return err
		}
	}
	replaced := p.replacedPlugins()
	if err = p.publishVersion(ctx); err == nil {
		err = p.decide(ctx, c)
	}
	over := cmp.Or(p.over, &version{})
	switch {
	case err == nil:
		p.recordPlugins(ctx, replaced)
		p.tidy(ctx, task.PipelineName, over.uploadsNotIn(p.v))
	case !errors.Is(err, errUndecided):
		p.tidy(ctx, task.PipelineName, p.v.uploadsNotIn(over))
	}
	return err
}

var errUndecided = errors.New("the deployment may or may not have gone live; see `wasmstreams history`")

func (p *proposal) decide(ctx context.Context, c *change.Change) error {
	working, done := context.WithCancel(ctx)
	defer done()
	go p.keepAlive(working, p.v)
	err := p.awaitReady(ctx)
	if err == nil && c.Live && p.origin == FromDeployment {
		// Ask again, since the instances that seemed to be running at this one's start may have been dead.
		var others []string
		others, err = p.others(ctx)
		c.Live = len(others) > 0
	}
	if err == nil {
		err = c.Admit(ctx, p, p.runningInputs(), &p.trials)
	}
	last := step{Outcome: Live}
	if err != nil {
		last = step{Outcome: Refused, Reason: p.publishable(err)}
	}
	// Tasks may stay paused until the last step is published, so publish it even if the caller has given up.
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	switch _, failure := p.takeStep(ending, p.v, last); {
	case err != nil:
		return err
	case failure != nil && !errors.Is(failure, errCalledOff):
		return fmt.Errorf("%w: %w", errUndecided, failure)
	default:
		return failure
	}
}

// runningInputs lists the partitions that the live deployment reads. It returns nil if this instance does not run that
// deployment.
func (p *proposal) runningInputs() (inputs []topiclog.Partition) {
	if p.running == nil {
		return nil
	}
	layout := p.running.Layout
	p.update(func() {
		if p.threads != nil && p.threads.Environment().Plan == p.running.Plan {
			layout = p.threads.Environment().Layout()
		}
	})
	inputs = []topiclog.Partition{}
	for topic, count := range layout.Topics {
		for number := int32(0); p.running.Plan.Source(topic) != nil && number < count; number++ {
			inputs = append(inputs, topiclog.Partition{Topic: topic, Number: number})
		}
	}
	return inputs
}

// endTimeout bounds the publishing of a last step. If that fails, upkeep calls the deployment off.
const endTimeout = 10 * time.Second

// Now implements change.Fleet.
func (*proposal) Now() time.Time { return time.Now() }

// Sleep implements change.Fleet.
func (*proposal) Sleep(ctx context.Context, d time.Duration) error {
	return stream.RealTime{}.Sleep(ctx, d)
}

// Hold implements change.Fleet.
func (p *proposal) Hold(ctx context.Context, hold task.Hold) (int64, error) {
	p.cfg.Log.Info("Holding tasks for a deployment", "version", p.v.Sequence, "until_empty", strings.Join(hold.Repartitions, ","), "all", hold.All)
	return p.takeStep(ctx, p.v, step{Hold: hold})
}

// awaitReady returns once every instance has loaded the version, or has said that it will catch up later.
func (p *proposal) awaitReady(ctx context.Context) error {
	for deadline := time.Now().Add(reportPatience); ; {
		awaited, err := p.others(ctx)
		if err != nil {
			return err
		}
		var silent []string
		wait, cancel := context.WithTimeout(ctx, rosterInterval)
		timedOut := p.await(wait, func() bool {
			b := p.ledger.deployments()
			reports, preparing := b.reports(p.v), false
			silent = nil
			if p.started && !slices.Contains(awaited, p.cfg.Dir.ProcessID) {
				awaited = append(awaited, p.cfg.Dir.ProcessID)
			}
			for _, process := range awaited {
				preparing = preparing || reports[process].State == Preparing
				if reports[process].State == "" {
					silent = append(silent, process)
				}
			}
			for _, report := range reports {
				if report.State == Failed {
					err = fmt.Errorf("instance %s cannot run it: %s", cmp.Or(report.Endpoint, report.Process), report.Error)
				}
			}
			if b.outcome(p.v) != Pending {
				err = errCalledOff
			}
			return err != nil || silent == nil && !preparing
		})
		cancel()
		switch {
		case timedOut == nil || ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case silent != nil && time.Now().After(deadline):
			return fmt.Errorf("instance %s has not answered for %v", silent[0], reportPatience)
		}
	}
}

func (b *pluginLedger) reports(v *version) map[string]InstanceReport {
	reports := map[string]InstanceReport{}
	if p := b.entries[v.Sequence]; p != nil {
		for _, r := range p.records {
			if r.Report != nil {
				reports[r.Report.Process] = *r.Report
			}
		}
	}
	return reports
}

// propose deploys p.next from an instance that is already running. It takes ownership of p.next.
func (p *proposal) propose(ctx context.Context) error {
	defer p.trials.Close()
	p.update(func() {
		if p.over == nil || p.Fleet.running.version.ID == p.over.ID {
			p.running = p.Fleet.running
		}
	})
	c, err := p.examine(ctx, true)
	if err != nil {
		p.discard(p.next)
		return err
	}
	p.update(func() { p.next.version, p.offer = p.v, p.next })
	err = p.carryOut(ctx, c)
	var unused *Manager
	p.update(func() { unused, p.offer = p.offer, nil })
	p.discard(unused)
	return err
}
