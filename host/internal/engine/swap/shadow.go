package swap

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/shadow"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

const (
	maxDifferences = 10
	// maxShown limits the number of outputs that a Difference lists, and maxShownText limits the length of each.
	maxShown     = 5
	maxShownText = 1024
	// slowReplay is the duration above which a replay is followed by a pause, so that a slow candidate leaves CPU time
	// for the pipeline.
	slowReplay = 20 * time.Millisecond
)

// Shadow replays this instance's calls to a plugin on a candidate, for a while.
func (m *Manager) Shadow(ctx context.Context, name string, candidate Candidate, duration time.Duration) (ShadowReport, error) {
	t, err := m.admit(name)
	if err != nil {
		return ShadowReport{}, err
	}
	c, err := m.amend(t, m.head(t).Code, candidate)
	if err != nil {
		return ShadowReport{}, err
	}
	v, err := m.examine(ctx, t, c, candidate.Module)
	if err != nil {
		return ShadowReport{}, err
	}
	defer m.closeAll(v)
	v.Stats = &plugin.Stats{}
	instances, err := startEverywhere(v, m.Plan)
	if err != nil {
		return ShadowReport{}, refuse(Unfit, "%v", err)
	}
	defer instances.Close()

	// If only one node's config changes, sample only that node, since the results of the others cannot differ.
	var onlyNode string
	if candidate.Module == nil {
		onlyNode, _ = m.findNode(t, candidate.Node) // Amend has found it.
	}
	tap := m.cfg.Stats.StartTap(name, onlyNode)
	if tap == nil {
		return ShadowReport{}, refuse(Conflict, "another shadow is running on this instance; try again when it has ended")
	}
	defer m.cfg.Stats.StopTap()
	m.cfg.Log.Info("Shadowing a plugin", "plugin", name, "sha256", v.Digest, "for", duration)
	period, cancel := context.WithTimeout(ctx, duration)
	defer cancel()

	report := ShadowReport{Plugin: name, Digest: v.Digest, Samples: []Difference{}}
	var liveTime, candidateTime time.Duration
	for period.Err() == nil {
		select {
		case <-period.Done():
		case sample := <-tap.Samples:
			if !slices.Contains(m.Plan.Slots, sample.Slot) {
				return ShadowReport{}, errShadowOvertaken()
			}
			replay, comparable := sample.Replay(instances[sample.Slot.ID])
			if comparable {
				report.compare(sample, replay)
			}
			if comparable && replay.Fault == nil {
				liveTime, candidateTime = liveTime+sample.Took, candidateTime+replay.Took
			}
			if replay.Took > slowReplay {
				_ = topiclog.Sleep(period, 3*replay.Took)
			}
		}
	}
	if m.Current() != m {
		return ShadowReport{}, errShadowOvertaken()
	}
	if liveTime > 0 {
		report.RelativeCost = float64(candidateTime) / float64(liveTime)
	}
	for i := range report.Samples {
		report.Samples[i].Endpoint = m.endpoint()
		report.Samples[i].redact(m.Redact)
	}
	return report, ctx.Err()
}

// errShadowOvertaken ends a shadow whose candidate was started for the nodes of an earlier deployment.
func errShadowOvertaken() error {
	return refuse(Conflict, "a deployment has changed the pipeline while the shadow ran; run it again")
}

func (d *Difference) redact(redact func(string) string) {
	d.Input = redact(d.Input)
	for _, lines := range [][]string{d.Live, d.Candidate} {
		for i := range lines {
			lines[i] = redact(lines[i])
		}
	}
}

// Add merges the report of another instance into this one. Each of the two can keep at least half of the room for
// samples.
func (report *ShadowReport) Add(other ShadowReport) {
	switch {
	case report.RelativeCost == 0:
		report.RelativeCost = other.RelativeCost
	case other.RelativeCost > 0:
		share := float64(other.Compared) / float64(max(1, report.Compared+other.Compared))
		report.RelativeCost += (other.RelativeCost - report.RelativeCost) * share
	}
	report.Compared += other.Compared
	report.Differing += other.Differing
	report.Errors += other.Errors
	report.DifferingWrites += other.DifferingWrites
	taken := min(len(other.Samples), max(maxDifferences/2, maxDifferences-len(report.Samples)))
	report.Samples = append(report.Samples[:min(len(report.Samples), maxDifferences-taken)], other.Samples[:taken]...)
}

// answer is the outputs, or the failure, that one version produced for one input.
type answer struct {
	outputs []string
	failure string
}

func (a answer) shown() (lines []string) {
	lines = []string{}
	for _, output := range a.outputs[:min(len(a.outputs), maxShown)] {
		lines = append(lines, shorten(output))
	}
	if len(a.outputs) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(a.outputs)-maxShown))
	}
	if a.failure != "" {
		lines = append(lines, shorten(a.failure))
	}
	return lines
}

func shorten(text string) string {
	if len(text) > maxShownText {
		return strings.ToValidUTF8(text[:maxShownText], "") + "…"
	}
	return text
}

func answers(role abi.Role, outputs []plugin.Record) map[int32]answer {
	byInput := map[int32]answer{}
	for i := range outputs {
		r := &outputs[i]
		a := byInput[r.Input]
		switch {
		case role == abi.RoleHandler:
			a.outputs = append(a.outputs, [...]string{"no verdict", "stop", "skip", "dead-letter"}[r.Status])
		case r.Status != abi.StatusResult:
			// A failed input has no effects.
			a = answer{failure: "error: " + r.Fault().Message}
		case a.failure != "":
		case role == abi.RoleProcessor:
			a.outputs = append(a.outputs, recordText(r))
		default:
			a.outputs = append(a.outputs, valueText(r))
		}
		byInput[r.Input] = a
	}
	return byInput
}

// valueText is the same for documents that differ only in their encoding.
func valueText(r *plugin.Record) string {
	if r.Kind == abi.KindNull {
		return "tombstone"
	}
	if r.Kind == abi.KindDocument {
		if text, err := document.AppendJSON(nil, r.Value); err == nil {
			return string(text)
		}
	}
	return fmt.Sprintf("bytes %q", r.Value)
}

func recordText(r *plugin.Record) string {
	text := fmt.Appendf(nil, "key=%q", r.Key)
	if r.Key == nil {
		text = []byte("key=null")
	}
	text = fmt.Appendf(text, " value=%s timestamp=%d", valueText(r), r.Timestamp)
	for name, value := range r.Headers.All() {
		text = fmt.Appendf(text, " header=%q:%q", name, value)
	}
	if len(r.Output) > 0 {
		text = fmt.Appendf(text, " output=%q", r.Output)
	}
	if len(r.Target) > 0 {
		text = fmt.Appendf(text, " topic=%q", r.Target)
	}
	return string(text)
}

func (report *ShadowReport) compare(sample *shadow.Sample, replay shadow.Replay) {
	role, inputs := sample.Slot.Role, sample.Frame.Records
	live, candidate := answers(role, sample.Outputs), map[int32]answer{}
	if fault := replay.Fault; fault != nil {
		// A call that failed has no outputs, so only the record at fault can be compared.
		candidate[fault.Input] = answer{failure: string(fault.Kind) + ": " + fault.Message}
		inputs = slices.DeleteFunc(slices.Clone(inputs), func(r plugin.Record) bool { return r.Input != fault.Input })
	} else {
		candidate = answers(role, replay.Outputs)
	}

	for i := range inputs {
		input := &inputs[i]
		if i > 0 && inputs[i-1].Input == input.Input {
			continue
		}
		a, b := live[input.Input], candidate[input.Input]
		report.Compared++
		if (a.failure == "") != (b.failure == "") || !slices.Equal(a.outputs, b.outputs) {
			report.Differing++
			if b.failure != "" {
				report.Errors++
			}
			if len(report.Samples) < maxDifferences {
				report.Samples = append(report.Samples, Difference{
					Node: sample.Slot.Node.Name, Topic: sample.InputTopic, Partition: sample.Frame.Partition, Offset: input.Offset,
					Input: shorten(recordText(input)), Live: a.shown(), Candidate: b.shown(),
				})
			}
		}
		// A processor may stop at its first error.
		if role == abi.RoleProcessor && a.failure+b.failure != "" {
			return
		}
	}
	report.DifferingWrites += int64(replay.DifferingWrites)
}
