package group

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
)

// scenarios run on kfake here, and on Apache Kafka with the tag ci.
var scenarios = map[string]func(*rig){
	"starts and leaves":                  startsAndLeaves,
	"hands over without stopping":        handsOverWithoutStopping,
	"outlasts its session within Assign": outlastsSessionWithinAssign,
	"warms up before a move":             warmsUpBeforeAMove,
	"probes a silent warm-up":            probesASilentWarmup,
	"is evicted and returns":             isEvictedAndReturns,
	"survives lost replies":              survivesLostReplies,
	"misses a sync":                      missesASync,
	"misses a rebalance":                 missesARebalance,
	"joins too late":                     joinsTooLate,
	"restarts":                           restarts,
	"restarts alone with a new topology": restartsAloneWithANewTopology,
	"refuses another topology":           refusesAnotherTopology,
	"works beside more partitions":       worksBesideMorePartitions,
	"yields to its twin":                 yieldsToItsTwin,
	"refuses a foreign group":            refusesAForeignGroup,
	"refuses newer data":                 refusesNewerData,
	"keeps tasks apart under faults":     keepsTasksApartUnderFaults,
}

func TestMember(t *testing.T) { runScenarios(t, newFakeRig) }

func runScenarios(t *testing.T, newRig func(*testing.T) *rig) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newRig(t))
		})
	}
}

func expectText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func startsAndLeaves(r *rig) {
	a := r.start("a")
	r.expect(6, a)
	a.expectCommits()
	check(r, a.Confirm(r.Context(), 0))

	want := []groupmeta.Instance{{ProcessID: "a", Endpoint: "a:8484", Threads: 1, Active: a.assignment().Active}}
	if got := a.Instances(); !reflect.DeepEqual(got, want) {
		r.Errorf("instances are %+v, want %+v", got, want)
	}
	if g := a.Metadata(); g.Generation != 1 || g.Leader != r.describe().Members[0].MemberID || g.Protocol != protocolName {
		r.Errorf("the model is %+v", g)
	}
	lags, err := kadm.NewClient(r.client).Lag(r.Context(), r.group)
	check(r, err)
	if lag := lags[r.group].Lag[r.input()]; len(lag) != 6 || lag[5].Member == nil {
		r.Errorf("a standard tool sees %+v", lag)
	}

	a.stop()
	if seen, real := a.Metadata().State, r.describe().State; seen != groupmeta.Empty || real != groupmeta.Empty {
		r.Errorf("after leaving, the model is %s and the group %s", seen, real)
	}
}

func handsOverWithoutStopping(r *rig) {
	a := r.start("a")
	r.expect(6, a)
	b := r.start("b")
	r.expect(3, a, b)
	before := a.assignment().Active
	c := r.start("c")
	r.expect(2, a, b, c)
	for _, id := range a.assignment().Active {
		if !slices.Contains(before, id) {
			r.Errorf("a ran %v and now runs %v", before, a.assignment().Active)
		}
	}
	// The one that was given tasks may hear of the last generation before the other.
	r.eventually("a and c see the same three instances", func() bool {
		got := c.Instances()
		return len(got) == 3 && reflect.DeepEqual(got, a.Instances())
	})
	a.stop()
	r.expect(3, b, c)
	b.expectCommits()
}

func outlastsSessionWithinAssign(r *rig) {
	a := r.prepare("a", func(cfg *MemberConfig) { cfg.Settings.SessionTimeout = 2 * shortSession })
	a.stall.Lock()
	a.run()
	r.expect(6, a)
	b := r.start("b")
	time.Sleep(2*shortSession + 500*time.Millisecond)
	a.expectCommits()
	check(r, a.Confirm(r.Context(), 0))
	a.stall.Unlock()
	r.expect(3, a, b)
}

func warmsUpBeforeAMove(r *rig) {
	r.fillChangelog()
	a := r.start("a")
	r.expect(6, a)
	a.catchUp()
	b := r.start("b")
	for _, step := range []struct{ active, warm int }{{0, 2}, {2, 1}} {
		r.eventually("b warms up", func() bool {
			got := b.assignment()
			return len(got.Active) == step.active && len(got.Standby) == step.warm
		})
		r.expect(6-step.active, a)
		b.catchUp()
		for _, id := range b.assignment().Standby {
			b.Restored(id)
		}
	}
	r.expect(3, a, b)
}

func probesASilentWarmup(r *rig) {
	r.fillChangelog()
	a := r.start("a")
	r.expect(6, a)
	a.catchUp()
	b := r.start("b", func(cfg *MemberConfig) { cfg.Settings.ProbingRebalanceInterval = 200 * time.Millisecond })
	r.eventually("b has its share", func() bool {
		b.catchUp()
		return len(b.assignment().Active) == 3
	})
}

func isEvictedAndReturns(r *rig) {
	a, b := r.start("a"), r.start("b", evictable)
	r.expect(3, a, b)
	epoch := b.assignment().Epoch
	b.network.down.Store(true)
	r.expect(6, a)

	ctx, cancel := context.WithTimeout(r.Context(), 100*time.Millisecond)
	defer cancel()
	if err := b.Confirm(ctx, epoch); !errors.Is(err, context.DeadlineExceeded) {
		r.Errorf("cut off and evicted, Confirm returned %v", err)
	}
	b.network.down.Store(false)
	if err := b.Confirm(r.Context(), epoch); !errors.Is(err, ErrLost) {
		r.Errorf("evicted, Confirm returned %v", err)
	}
	if _, err := b.Generation(r.Context(), epoch); !errors.Is(err, ErrLost) {
		r.Errorf("evicted, Generation returned %v", err)
	}
	r.eventually("b has a new epoch", func() bool { return b.assignment().Epoch > epoch })
	r.expect(3, a, b)
	b.expectCommits()
	if b.losses.Load() == 0 {
		r.Error("the host was not told")
	}
}

func survivesLostReplies(r *rig) {
	a, b := r.start("a"), r.start("b")
	r.expect(3, a, b)
	for _, key := range []kmsg.Key{kmsg.JoinGroup, kmsg.SyncGroup} {
		drop := func() {
			a.network.dropReply.Store(int32(key))
			b.network.dropReply.Store(int32(key))
		}
		if key == kmsg.SyncGroup {
			drop()
		}
		c := r.start("c")
		r.expect(2, a, b, c)
		// A join whose answer is lost is safe only until the next generation,
		// and after an arrival that comes as soon as one member has released.
		if key == kmsg.JoinGroup {
			drop()
		}
		c.stop()
		r.expect(3, a, b)
		if a.network.dropReply.Load() != 0 || b.network.dropReply.Load() != 0 {
			r.Errorf("no reply to %s was dropped", key.Name())
		}
	}
}

// A generation that a member joined is safe even if it never hears the assignment.
func missesASync(r *rig) {
	a := r.start("a")
	r.expect(6, a)
	b := r.start("b")
	r.expect(3, a, b)
	joined := b.Metadata().Generation + 1
	b.network.refuse.Store(int32(kmsg.SyncGroup))
	c := r.start("c")
	r.eventually("b has joined", func() bool { return b.Metadata().Generation >= joined })
	r.eventually("a has joined again", func() bool {
		return len(a.assignment().Active) == 2 && r.describe().State == groupmeta.PreparingRebalance
	})
	b.expectCommits()
	b.network.refuse.Store(0)
	r.expect(2, a, b, c)
}

// Apache Kafka keeps a static member that heartbeats but does not join, under
// the claims of its last join. These lack the tasks that it got since.
func missesARebalance(r *rig) {
	a := r.prepare("a", evictable)
	a.stall.Lock()
	a.run()
	r.expect(6, a)
	b := r.start("b", evictable)
	r.eventually("b has tasks", func() bool { return len(b.assignment().Active) > 0 })
	r.eventually("a's epoch ends", func() bool {
		_, err := a.Generation(r.Context(), 0)
		return errors.Is(err, ErrLost)
	})
	a.stall.Unlock()
	r.eventually("a has a new epoch", func() bool { return a.assignment().Epoch > 0 })
	r.expect(3, a, b)
}

// Here only the gap between generations tells of the rebalance that was missed.
func joinsTooLate(r *rig) {
	a := r.start("a", evictable)
	r.expect(6, a)
	a.network.refuse.Store(int32(kmsg.JoinGroup))
	b := r.start("b", evictable)
	r.eventually("b has tasks", func() bool { return len(b.assignment().Active) > 0 })
	a.network.refuse.Store(0)
	r.expect(3, a, b)
	if epoch := a.assignment().Epoch; epoch == 0 {
		r.Error("a's epoch goes on, though b was given its tasks")
	}
}

func restarts(r *rig) {
	a := r.start("a")
	r.expect(6, a)
	b := r.start("b")
	r.expect(3, a, b)
	generation := a.Metadata().Generation
	for _, n := range []**node{&a, &b} { // The leader, then a follower.
		(*n).kill()
		*n = r.start((*n).cfg.ProcessID)
		r.expect(3, a, b)
		(*n).expectCommits()
	}
	if got := a.Metadata().Generation; r.fake == nil && got != generation {
		r.Errorf("restarts took the group from generation %d to %d", generation, got)
	}

	b.kill()
	b = r.start("b", func(cfg *MemberConfig) { cfg.Settings.ApplicationServer, cfg.Settings.Threads = "moved:1", 2 })
	r.expect(4, b)
	r.expect(2, a)
	if got := a.Instances()[1].Endpoint; got != "moved:1" {
		r.Errorf("a believes that b is at %s", got)
	}
}

func otherTopology(cfg *MemberConfig) {
	cfg.Hash, cfg.Tasks = "two", cfg.Tasks[:2]
	for i := range cfg.Tasks {
		cfg.Tasks[i].Changelogs = nil
	}
}

func restartsAloneWithANewTopology(r *rig) {
	a := r.start("a")
	r.expect(6, a)
	a.kill()
	a = r.start("a", otherTopology)
	r.expect(2, a)
	if n := a.assigns.Load(); n != 1 {
		r.Errorf("the host got %d assignments", n)
	}
}

func refusesAnotherTopology(r *rig) {
	a := r.start("a")
	r.expect(6, a)
	b := r.start("b")
	r.expect(3, a, b)
	// A newcomer, then the leader returning as a static member.
	for _, name := range []string{"c", "a"} {
		if name == "a" {
			a.kill()
		}
		n := r.start(name, otherTopology)
		expectText(r, n.failure(), "refused", "incompatible", r.changelog(), "stop every instance")
		if n.assigns.Load() != 0 {
			r.Errorf("%s was given %+v", name, n.assignment())
		}
	}
	r.expect(6, b)
}

func worksBesideMorePartitions(r *rig) {
	two := func(cfg *MemberConfig) { cfg.Tasks = cfg.Tasks[:2] }
	a := r.start("a", two)
	r.expect(2, a)
	b := r.start("b")
	r.expect(1, a)
	r.expect(5, b)
	a.kill()
	r.expect(3, r.start("a"), b)
}

func yieldsToItsTwin(r *rig) {
	first := r.start("a")
	r.expect(6, first)
	first.disturbed.Store(true)
	second := r.start("a")
	expectText(r, first.failure(), "another process", "state.dir")
	check(r, first.Leave(r.Context()))
	r.expect(6, second)
	second.expectCommits()
	if first.losses.Load() != 1 {
		r.Error("the first host still has its tasks")
	}
}

func refusesAForeignGroup(r *rig) {
	r.newClient(kgo.ConsumerGroup(r.group), kgo.ConsumeTopics(r.input()), kgo.Balancers(kgo.RangeBalancer()))
	r.eventually("the consumer has joined", func() bool { return r.describe().State == groupmeta.Stable })
	expectText(r, r.start("a").failure(), `plain consumers (with the assignor "range")`, "application.id")
}

func refusesNewerData(r *rig) {
	a := r.start("a")
	r.expect(6, a)
	newer := kmsg.ConsumerMemberMetadata{Version: 1, UserData: append([]byte(userDataMagic), userDataVersion+1)}
	join := func(instance string) *kmsg.JoinGroupResponse {
		req := kmsg.NewPtrJoinGroupRequest()
		req.Group, req.InstanceID, req.ProtocolType = r.group, &instance, protocolType
		req.SessionTimeoutMillis, req.RebalanceTimeoutMillis = 1500, 1500
		req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: newer.AppendTo(nil)}}
		resp, err := req.RequestWith(r.Context(), r.client)
		check(r, err)
		return resp
	}

	joined := join("x")
	req := kmsg.NewPtrSyncGroupRequest()
	req.Group, req.Generation, req.MemberID = r.group, joined.Generation, joined.MemberID
	req.ProtocolType, req.Protocol = joined.ProtocolType, joined.Protocol
	synced, err := req.RequestWith(r.Context(), r.client)
	check(r, err)
	g, err := decodeGrant(synced.MemberAssignment)
	check(r, err)
	expectText(r, g.Refusal, "format version 2", "newer wasmstreams")

	// No one can safely lead beside a member whose claims it cannot read.
	a.disturbed.Store(true)
	newer.OwnedPartitions = []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: r.input(), Partitions: []int32{0}}}
	join("y")
	expectText(r, a.failure(), "format version 2", "newer wasmstreams")
}

func keepsTasksApartUnderFaults(r *rig) {
	seed := rand.Uint64()
	r.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	nodes := []*node{r.start("a", evictable), r.start("b", evictable), r.start("c", evictable)}
	for range 40 {
		i := random.IntN(len(nodes))
		n, key := nodes[i], int32(kmsg.JoinGroup+kmsg.Key(random.IntN(4)))
		switch random.IntN(6) {
		case 0:
			n.kill()
			nodes[i] = r.start(n.cfg.ProcessID, evictable)
		case 1:
			n.network.down.Store(false)
			n.network.refuse.Store(0)
			n.network.dropReply.Store(0)
			n.stop()
			nodes[i] = r.start(n.cfg.ProcessID, evictable)
		case 2:
			n.network.down.Store(!n.network.down.Load())
		case 3:
			n.network.refuse.Store(key)
		default:
			n.network.dropReply.Store(key)
		}
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
	}
	for _, n := range nodes {
		n.network.down.Store(false)
		n.network.refuse.Store(0)
	}
	r.expect(2, nodes...)
	for _, n := range nodes {
		n.expectCommits()
	}
}

func TestCoordinatorErrorsAreRetried(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t)
	a := r.start("a")
	r.expect(6, a)
	for _, code := range []*kerr.Error{kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.UnknownServerError} {
		r.failOnce(code, kmsg.Heartbeat, kmsg.JoinGroup, kmsg.SyncGroup)
	}
	r.fake.RehashCoordinators()
	r.expect(3, a, r.start("b"))
}

func TestLeavingAGroupThatDoesNotExistIsNoError(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t)
	a := r.start("a")
	r.expect(6, a)
	r.failOnce(kerr.GroupIDNotFound, kmsg.LeaveGroup)
	a.stop()
}

func TestFatalAnswersAreExplained(t *testing.T) {
	t.Parallel()
	for code, advice := range map[*kerr.Error]string{
		kerr.GroupAuthorizationFailed: "ACL Read on the group",
		kerr.InvalidSessionTimeout:    "group.min.session.timeout.ms",
	} {
		r := newFakeRig(t)
		r.failOnce(code, kmsg.JoinGroup)
		expectText(t, r.start("a").failure(), r.group, advice)
	}
}

func (r *rig) failOnce(code *kerr.Error, keys ...kmsg.Key) {
	for _, key := range keys {
		r.fake.ControlKey(key.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
			resp := req.ResponseKind()
			reflect.ValueOf(resp).Elem().FieldByName("ErrorCode").SetInt(int64(code.Code))
			return resp, nil, true
		})
	}
}

func TestLargeRosterComesFromTheCoordinator(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t)
	const each = 9000
	var members []*Member
	for _, name := range []string{"a", "b", "c"} {
		n := r.prepare(name, func(cfg *MemberConfig) { cfg.Tasks, cfg.Host = r.tasks(3*each), idleHost{} })
		n.run()
		members = append(members, n.Member)
	}
	r.eventually("all know of all", func() bool {
		return !slices.ContainsFunc(members, func(m *Member) bool {
			all := m.Instances()
			return len(all) != 3 || slices.ContainsFunc(all, func(i groupmeta.Instance) bool { return len(i.Active) != each })
		})
	})
	if size := len(encodeUserData(observedGroup{members[0].Metadata()}.roster())); 3*size <= maxRosterBytes {
		t.Errorf("a roster of %d bytes comes with the assignment", size)
	}
}
