package api

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// Only a query or a rebalance makes this pipeline commit. It stamps each record
// with the global's value, which tells work that was done again from the first try.
const stampingPipeline = `
settings:
  processing.guarantee: exactly_once_v2
  commit.interval.ms: 600000
  transaction.timeout.ms: 700000
  num.standby.replicas: 1
  session.timeout.ms: 5000
  heartbeat.interval.ms: 200
globals:
  stamps: {topic: "{{stamps}}", value: json}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  stamped: {from: in, plugin: lookup, globals: [stamps], config: {key: by, into: stamp}}
  latest: {from: stamped, plugin: table, stores: [latest]}
sinks:
  out: {from: latest, topic: "{{out}}", value: json}
`

const (
	fleetPartitions = 6
	fleetKeys       = 18
)

// awaitTasks waits until each instance runs that many tasks and standbys.
func awaitTasks(t *testing.T, instances []*instance, active, standby int) {
	t.Helper()
	harness.Eventually(t, func() error {
		for _, in := range instances {
			s, running := in.status(), map[bool]int{}
			for _, task := range s.Tasks {
				if task.State == "running" {
					running[task.Standby]++
				}
			}
			if !s.Ready || len(s.Tasks) != active+standby || running[false] != active || running[true] != standby {
				return fmt.Errorf("%s has %+v", in.url, s)
			}
		}
		return nil
	})
}

// ownPartition is that of one of the instance's active tasks.
func (in *instance) ownPartition() (partition int32) {
	in.t.Helper()
	for _, task := range in.status().Tasks {
		if !task.Standby {
			_, err := fmt.Sscanf(task.ID, "0_%d", &partition)
			harness.Check(in.t, err)
			return partition
		}
	}
	in.t.Fatalf("%s has no task", in.url)
	return 0
}

type fleet struct {
	t         *testing.T
	env       *harness.Env
	instances []*instance
}

func (f *fleet) setStamp(stamp string) {
	f.env.Produce("stamps", harness.Record("s", `"`+stamp+`"`))
	for _, in := range f.instances {
		in.await("/v1/globals/stamps/keys/s", 200, stamp)
	}
}

// produce places keys as no hash would, and waits until they are processed.
func (f *fleet) produce(round int) {
	for i := range fleetKeys {
		f.env.ProduceTo("in", int32(i%fleetPartitions), harness.Record(fmt.Sprintf("k%02d", i), fmt.Sprintf(`{"by":"s","n":%d}`, round*100+i)))
	}
	awaitInput(f.t, round*fleetKeys, f.instances...)
}

func stamped(round, i int) string {
	return fmt.Sprintf(`{"key":"k%02d","value":{"by":"s","n":%d,"stamp":"kept"}}`, i, round*100+i)
}

// expectRound asks every instance for every key until it has that round's
// value. Meanwhile it may only be told the round before, or to try again.
func (f *fleet) expectRound(round int) {
	for _, in := range f.instances {
		for i := range fleetKeys {
			harness.Eventually(f.t, func() error {
				got := in.get(fmt.Sprintf("/v1/stores/latest/keys/k%02d", i))
				switch {
				case got.body == stamped(round, i):
					return nil
				case got.body != stamped(round-1, i) && (got.status != 503 || got.header.Get("Retry-After") == ""):
					f.t.Fatalf("%s answered %v, want %s", in.url, got, stamped(round, i))
				}
				return fmt.Errorf("%s still answers %v", in.url, got)
			})
		}
		in.await("/v1/stores/latest/keys/absent", 404)
		entries, pages := in.scan("/v1/stores/latest/keys?limit=5")
		equal(f.t, "entries and pages", []int{len(entries), pages}, []int{fleetKeys, 4})
		for i, e := range entries {
			equal(f.t, "an entry", fmt.Sprintf(`{"key":%s,"value":%s}`, e.Key, e.Value), stamped(round, i))
			equal(f.t, "its partition", e.Partition, i%fleetPartitions)
		}
	}
}

// abortTransactions does what the coordinator does at a transaction's timeout.
func (f *fleet) abortTransactions() {
	listed, err := f.env.Admin.ListTransactions(f.t.Context(), nil, nil)
	harness.Check(f.t, err)
	for _, id := range listed.TransactionalIDs() {
		if strings.HasPrefix(id, f.env.App) {
			_, _, err := f.env.Client(kgo.TransactionalID(id)).ProducerID(f.t.Context())
			harness.Check(f.t, err)
		}
	}
}

// awaitUncommitted waits until the output has n records with text, committed or not.
func (f *fleet) awaitUncommitted(text string, n int) {
	client := f.env.Client(kgo.ConsumeTopics(f.env.Topic("out")), kgo.FetchIsolationLevel(kgo.ReadUncommitted()))
	ctx, cancel := context.WithTimeout(f.t.Context(), harness.Patience)
	defer cancel()
	for n > 0 {
		fetches := client.PollFetches(ctx)
		harness.Check(f.t, fetches.Err())
		for _, record := range fetches.Records() {
			if strings.Contains(string(record.Value), text) {
				n--
			}
		}
	}
}

func TestEveryInstanceAnswersForEveryKeyAndNeverWithAnAbortedWrite(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, env: harness.New(t)}
	f.env.CreateTopics(fleetPartitions, "in", "out", "stamps")
	pipeline := f.env.Pipeline(stampingPipeline)
	for _, name := range []string{"a", "b", "c"} {
		f.instances = append(f.instances, start(t, f.env, name, pipeline))
	}
	awaitTasks(t, f.instances, 2, 2)
	f.setStamp("kept")
	f.produce(1)
	f.expectRound(1)
	equal(t, "what queries have shown is committed", len(f.env.WaitForRecords("out", fleetKeys)), fleetKeys)
	for _, in := range f.instances {
		for i := range fleetKeys {
			in.await(fmt.Sprintf("/v1/stores/latest/keys/k%02d?stale=true", i), 200, stamped(1, i))
		}
	}

	// All three now hold writes that will never commit.
	f.setStamp("doomed")
	f.produce(2)
	f.awaitUncommitted("doomed", fleetKeys)
	f.setStamp("kept")
	victim := f.instances[2]
	lost := victim.ownPartition()
	victim.Kill()
	f.instances = f.instances[:2]
	f.abortTransactions()

	// Until the session ends, only a standby can answer for the victim's keys.
	for _, in := range f.instances {
		path := fmt.Sprintf("/v1/stores/latest/keys/k%02d?stale=true", lost)
		for _, got := range []answer{in.get(path), in.get("/v1/stores/latest/keys?stale=true")} {
			if strings.Contains(got.body, "doomed") || got.status != 200 && got.status != 503 {
				t.Fatalf("a stale query got %v", got)
			}
		}
	}
	f.expectRound(2)
	for _, in := range f.instances {
		if in.status().Aborts == 0 {
			t.Errorf("%s aborted nothing, so the test shows nothing", in.url)
		}
	}
	for _, value := range harness.Values(f.env.WaitForRecords("out", 2*fleetKeys)) {
		if strings.Contains(value, "doomed") {
			t.Fatalf("%s was committed", value)
		}
	}
}

func TestAStandbyAnswersForAnOwnerThatIsGone(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(2, "in", "names")
	// The session outlasts the test, so no one takes over.
	pipeline := env.Pipeline(`
settings:
  num.standby.replicas: 1
  commit.interval.ms: 50
  session.timeout.ms: 600000
  heartbeat.interval.ms: 100` + tablePipeline)
	a, b := start(t, env, "a", pipeline), start(t, env, "b", pipeline)
	awaitTasks(t, []*instance{a, b}, 1, 1)
	env.ProduceTo("in", b.ownPartition(), harness.Record("theirs", "1"))
	env.ProduceTo("in", a.ownPartition(), harness.Record("ours", "2"))
	a.await("/v1/stores/latest/keys?stale=true", 200, "theirs", "ours")
	a.await("/v1/stores/latest/keys/theirs", 200)
	b.Kill()

	for _, path := range []string{"/keys/theirs", "/keys/absent", "/keys"} {
		equal(t, "Retry-After", a.expect("/v1/stores/latest"+path, 503, "cannot be read").header.Get("Retry-After"), "1")
	}
	a.expect("/v1/stores/latest/keys/ours", 200)
	a.expect("/v1/stores/latest/keys/theirs?stale=true", 200, `"value":1`)
	a.expect("/v1/stores/latest/keys/absent?stale=true", 404)
	equal(t, "a stale scan", a.keys("/v1/stores/latest/keys?stale=true"), `"ours" "theirs"`)

	env.Run("get", a.url, "latest", "theirs", "--wait", "0s").ExpectExit(1, "cannot be read")
	env.Run("get", a.url, "latest", "theirs", "--stale").ExpectExit(0)
	env.Run("status", a.url).ExpectExit(0).WaitForStdout("unreachable")
}
