package stream

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	repartition   = "a-below-repartition"
	repartitioned = `
settings: {application.id: a, bootstrap.servers: embedded}
sources: {in: {topic: in, value: json}}
processors:
  above: {from: in, plugin: rekey, config: {key: old}}
  below: {from: above, repartition: true, plugin: rekey, config: {key: old}}
sinks: {out: {from: below, topic: out, value: json}}`
	liveAt = 7
)

func newRepartitionedRig(t *testing.T) *rig {
	r := newRig(t)
	r.load(repartitioned)
	r.partitions, r.rollout = 2, task.Rollout{Version: 1}
	for _, topic := range []string{"in", repartition} {
		r.broker.Create(topic, r.partitions, nil)
	}
	return r
}

// changeSenders has processes start on a deployment that went live at liveAt.
func (r *rig) changeSenders() {
	r.load(strings.Replace(repartitioned, "key: old", "key: new", 1))
	r.rollout = task.Rollout{Version: 2, Step: liveAt, LiveAt: liveAt}
}

func TestAReaderThatHeardEarlyOfNewSendersStillExpectsSlowOnes(t *testing.T) {
	r := newRepartitionedRig(t)
	reader := group.Assignment{Active: []plan.TaskID{{Subtopology: 1}}}
	s := r.start("p", reader)
	// Its process has yet to catch up.
	s.thread.tasks.following = true
	r.broker.Write(&kgo.Record{Topic: repartition, Value: task.NoticeRecord(liveAt)})
	r.work(s)
	check(t, s.Commit(false))
	r.changeSenders()
	check(t, r.start("q", reader).Commit(false))

	input := topiclog.Partition{Topic: repartition}
	last, err := commits.Log{Cluster: r.broker.Connect(r), Topic: "a-task-commits"}.Read(t.Context(), true, []topiclog.Partition{input})
	check(t, err)
	if step := last[input].Metadata().SendersChanged[repartition]; step != liveAt {
		t.Errorf("the commit has the senders change at step %d, want %d", step, liveAt)
	}
}

func TestANoticeFollowsTheOldRecordsOfASenderThatHasDied(t *testing.T) {
	r := newRepartitionedRig(t)
	slow := r.start("slow", group.Assignment{Active: onlyTask})
	r.changeSenders()
	fast := r.start("fast", group.Assignment{Active: []plan.TaskID{{Partition: 1}}})
	r.broker.Write(&kgo.Record{Topic: "in", Value: []byte(`{"old": "k"}`), Timestamp: r.Now()})
	r.work(slow)
	check(t, slow.Commit(false))

	r.writes = nil
	check(t, fast.Assign(group.Assignment{Active: []plan.TaskID{{}, {Partition: 1}}}))
	r.work(fast)
	if notices := strings.Count(strings.Join(r.writes, " "), repartition); notices != int(r.partitions) {
		t.Errorf("the new owner wrote %v, and not a notice to each partition", r.writes)
	}
}
