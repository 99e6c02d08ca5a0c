package group

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	patience = 30 * time.Second
	// shortSession is for members that a test wants evicted.
	shortSession = 1500 * time.Millisecond
)

// rig is one group on a broker. It fails the test if a member commits for a
// task after another has been given it, or if two members in good standing
// ever hold the same task.
type rig struct {
	*testing.T
	cluster *kafka.Cluster
	brokers []string
	// fake is nil on Apache Kafka.
	fake   *kfake.Cluster
	client *kgo.Client
	group  string

	mu      sync.Mutex
	holders map[plan.TaskID]holder
}

// holder is the last node to be given a task.
type holder struct {
	*node
	generation int32
}

func newFakeRig(t *testing.T) *rig {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.GroupMinSessionTimeout(time.Second))
	check(t, err)
	t.Cleanup(cluster.Close)
	r := newRig(t, cluster.ListenAddrs())
	r.fake = cluster
	return r
}

func newRig(t *testing.T, brokers []string) *rig {
	r := &rig{T: t, brokers: brokers, group: "g" + rand.Text()[:10], holders: map[plan.TaskID]holder{}}
	r.client = r.newClient()
	cfg, err := config.Parse("pipeline.yaml", []byte("sources: {in: {topic: in}}"), []string{"application.id=" + r.group, "bootstrap.servers=" + strings.Join(brokers, ",")})
	check(t, err)
	r.cluster, err = kafka.Connect(t.Context(), cfg.Settings, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, r.cluster.Close()) })
	admin := kadm.NewClient(r.client)
	_, err = admin.CreateTopics(t.Context(), 6, 1, nil, r.input(), r.changelog())
	check(t, err)
	t.Cleanup(func() { _, _ = admin.DeleteTopics(context.Background(), r.input(), r.changelog()) })
	r.eventually("the topics and the coordinator exist", func() bool {
		ends, err := admin.ListEndOffsets(t.Context(), r.input(), r.changelog())
		_, coordinatorErr := Fetch(t.Context(), r.client, r.group)
		return errors.Join(err, ends.Error(), coordinatorErr) == nil
	})
	return r
}

func (r *rig) input() string     { return r.group + "-in" }
func (r *rig) changelog() string { return r.group + "-store-changelog" }

func (r *rig) newClient(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(r.brokers...), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }))...)
	check(r, err)
	r.Cleanup(client.Close)
	return client
}

// fillChangelog writes one record to each partition, so that state matters.
func (r *rig) fillChangelog() {
	for partition := range int32(6) {
		check(r, r.client.ProduceSync(r.Context(), &kgo.Record{Topic: r.changelog(), Partition: partition}).FirstErr())
	}
}

func (r *rig) tasks(partitions int32) []TaskInfo {
	var tasks []TaskInfo
	for partition := range partitions {
		tasks = append(tasks, TaskInfo{ID: task(0, partition), Inputs: []string{r.input()}, Changelogs: []string{r.changelog()}})
	}
	return tasks
}

func (r *rig) describe() *groupmeta.GroupMetadata {
	g, err := Fetch(r.Context(), r.client, r.group)
	check(r, err)
	return g
}

func (r *rig) eventually(what string, condition func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// expect waits until each node runs n tasks in a Stable group.
func (r *rig) expect(n int, nodes ...*node) {
	r.Helper()
	r.eventually(fmt.Sprintf("%d nodes run %d tasks each", len(nodes), n), func() bool {
		return !slices.ContainsFunc(nodes, func(node *node) bool {
			return len(node.assignment().Active) != n || node.Metadata().State != groupmeta.Stable
		})
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is a member with a host that commits all the time, as the engine does.
type node struct {
	*Member
	rig     *rig
	network *network
	// disturbed nodes may be evicted.
	disturbed atomic.Bool
	// stall, while locked, keeps Assign from returning.
	stall                    sync.Mutex
	assigns, losses, commits atomic.Int64
	cancel                   context.CancelFunc
	done                     chan struct{}
	err                      error

	// work is held through each commit. The rest is guarded by rig.mu.
	work      sync.Mutex
	current   Assignment
	positions map[plan.TaskID]int64
}

type option func(*MemberConfig)

func evictable(cfg *MemberConfig) {
	cfg.Settings.SessionTimeout, cfg.Settings.MaxPollInterval = shortSession, shortSession
}

func (r *rig) start(name string, options ...option) *node {
	n := r.prepare(name, options...)
	n.run()
	return n
}

func (r *rig) prepare(name string, options ...option) *node {
	n := &node{rig: r, network: &network{}, done: make(chan struct{}), positions: map[plan.TaskID]int64{}}
	cfg := MemberConfig{
		Settings: config.Settings{
			ApplicationID: r.group, ApplicationServer: name + ":8484", Threads: 1, MaxWarmupReplicas: 2,
			SessionTimeout: 2 * patience, MaxPollInterval: 2 * patience, HeartbeatInterval: 50 * time.Millisecond,
			ProbingRebalanceInterval: time.Hour,
		},
		ProcessID: name, Topology: Topology{Hash: "one", Tasks: r.tasks(6)}, Host: n, Cluster: r.cluster,
		Log: slog.New(slog.NewTextHandler(r.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", name),
	}
	for _, change := range options {
		change(&cfg)
	}
	n.disturbed.Store(cfg.Settings.SessionTimeout == shortSession)
	n.Member = NewMember(r.newClient(kgo.Dialer(n.network.dial)), cfg)
	return n
}

func (n *node) run() {
	ctx, cancel := context.WithCancel(context.Background())
	n.cancel = cancel
	go func() {
		defer close(n.done)
		var wg sync.WaitGroup
		wg.Go(func() {
			for topiclog.Sleep(ctx, 10*time.Millisecond) == nil {
				n.work.Lock()
				n.commit(ctx)
				n.work.Unlock()
			}
		})
		n.err = n.Run(ctx)
		cancel()
		wg.Wait()
	}()
	n.rig.Cleanup(n.kill)
}

// kill stops the node without leaving the group.
func (n *node) kill() {
	n.disturbed.Store(true)
	n.cancel()
	<-n.done
}

func (n *node) stop() {
	n.kill()
	check(n.rig, n.err)
	check(n.rig, n.Leave(n.rig.Context()))
}

// failure waits for Run to give up.
func (n *node) failure() string {
	n.rig.Helper()
	select {
	case <-n.done:
	case <-time.After(patience):
		n.rig.Fatal("the member is still running")
	}
	return fmt.Sprint(n.err)
}

func (n *node) assignment() Assignment {
	n.rig.mu.Lock()
	defer n.rig.mu.Unlock()
	return n.current
}

func (n *node) Positions() map[plan.TaskID]int64 {
	n.rig.mu.Lock()
	defer n.rig.mu.Unlock()
	return maps.Clone(n.positions)
}

// catchUp puts the node's tasks at the end of a filled changelog.
func (n *node) catchUp() {
	n.rig.mu.Lock()
	defer n.rig.mu.Unlock()
	for _, id := range slices.Concat(n.current.Active, n.current.Standby) {
		n.positions[id] = 1
	}
}

func (n *node) Assign(ctx context.Context, a Assignment) {
	n.assigns.Add(1)
	n.work.Lock()
	n.commit(ctx)
	n.adopt(a)
	n.work.Unlock()

	n.stall.Lock()
	defer n.stall.Unlock()
}

func (n *node) adopt(a Assignment) {
	r := n.rig
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range a.Active {
		old := r.holders[id]
		if old.generation > n.heldIn {
			continue // The node is late to hear of a task that it has lost again.
		}
		if old.node != nil && old.node != n && slices.Contains(old.current.Active, id) && !old.disturbed.Load() {
			r.Errorf("%s got task %v while %s held it", n.cfg.ProcessID, id, old.cfg.ProcessID)
		}
		r.holders[id] = holder{n, n.heldIn}
	}
	n.current = a
}

func (n *node) Lost(context.Context) {
	n.work.Lock()
	defer n.work.Unlock()
	if !n.disturbed.Load() {
		n.rig.Errorf("%s lost its tasks for no reason", n.cfg.ProcessID)
	}
	n.adopt(Assignment{})
	n.losses.Add(1)
}

// commit retries until it succeeds or the tasks are lost.
func (n *node) commit(ctx context.Context) {
	r, a := n.rig, n.assignment()
	for len(a.Active) > 0 {
		generation, err := n.Generation(ctx, a.Epoch)
		if err != nil {
			return
		}
		r.mu.Lock()
		taken := slices.ContainsFunc(a.Active, func(id plan.TaskID) bool { return r.holders[id].node != n })
		r.mu.Unlock()

		req := kmsg.NewPtrOffsetCommitRequest()
		req.Group, req.Generation, req.MemberID, req.InstanceID = r.group, generation.ID, generation.MemberID, &generation.InstanceID
		req.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: r.input(), Partitions: []kmsg.OffsetCommitRequestTopicPartition{{LeaderEpoch: -1}}}}
		req.Topics[0].TopicID = n.inputID(ctx)
		resp, err := req.RequestWith(ctx, n.client)
		if err == nil {
			err = kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
		}
		if err == nil {
			if taken {
				r.Errorf("%s committed in generation %d for a task that had gone elsewhere", n.cfg.ProcessID, generation.ID)
			}
			n.commits.Add(1)
			return
		}
		if n.Refresh(ctx, a.Epoch, generation) != nil {
			return
		}
	}
}

func (n *node) inputID(ctx context.Context) [16]byte {
	topics, _ := kadm.NewClient(n.rig.client).ListTopics(ctx, n.rig.input())
	return topics[n.rig.input()].ID
}

// expectCommits waits for proof that the node can commit.
func (n *node) expectCommits() {
	n.rig.Helper()
	before := n.commits.Load()
	n.rig.eventually(n.cfg.ProcessID+" commits", func() bool { return n.commits.Load() > before+1 })
}

// network carries one node's connections, and can fail them.
type network struct {
	down atomic.Bool
	// dropReply and refuse hold an API key. The reply to the next such request
	// is lost; or every such request is.
	dropReply, refuse atomic.Int32
}

var errNetwork = &net.OpError{Op: "read", Err: errors.New("broken by the test")}

func (n *network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	return &faultyConn{Conn: conn, network: n}, err
}

type faultyConn struct {
	net.Conn
	network *network
	deaf    atomic.Bool
}

// Write is given one whole request at a time: its size, then its API key.
func (c *faultyConn) Write(request []byte) (int, error) {
	key := int32(binary.BigEndian.Uint16(request[4:]))
	if c.network.down.Load() || c.network.refuse.Load() == key {
		return 0, errNetwork
	}
	if c.network.dropReply.CompareAndSwap(key, 0) {
		c.deaf.Store(true)
	}
	return c.Conn.Write(request)
}

func (c *faultyConn) Read(reply []byte) (int, error) {
	n, err := c.Conn.Read(reply)
	if c.deaf.Load() || c.network.down.Load() {
		return 0, errNetwork
	}
	return n, err
}

type idleHost struct{}

func (idleHost) Positions() map[plan.TaskID]int64   { return nil }
func (idleHost) Assign(context.Context, Assignment) {}
func (idleHost) Lost(context.Context)               {}
