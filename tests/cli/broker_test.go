package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestCommandsShareTheEmbeddedBrokerAndOutliveItsHost(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Process){"stopped": (*harness.Process).Stop, "killed": (*harness.Process).Kill} {
		t.Run(name, func(t *testing.T) {
			dir := embeddedProject(t)
			harness.StartWithInput(t, dir, "one", "produce", "p.yaml", "in").ExpectExit(0, "not for production")
			host := harness.Start(t, dir, "consume", "p.yaml", "in", "--follow")
			host.WaitForStdout(`"one"`)
			guest := harness.Start(t, dir, "consume", "p.yaml", "in", "--follow")
			harness.StartWithInput(t, dir, "two", "produce", "p.yaml", "in").ExpectExit(0)
			guest.WaitForStdout(`"two"`)

			end(host)
			guest.WaitForLog("Started the embedded broker")
			harness.StartWithInput(t, dir, "three", "produce", "p.yaml", "in").ExpectExit(0)
			guest.WaitForStdout(`"three"`)
			guest.Stop()
			if all := harness.Run(t, dir, "consume", "p.yaml", "in").ExpectExit(0).Stdout(); all != guest.Stdout() || strings.Count(all, "\n") != 3 {
				t.Fatalf("the topic holds\n%sand the follower saw\n%s", all, guest.Stdout())
			}
		})
	}
}

func startBroker(t *testing.T, dir string, port int) *harness.Process {
	t.Helper()
	broker := harness.Start(t, dir, "broker", "--port", strconv.Itoa(port), "--dir", "kafka")
	broker.WaitForStdout(harness.Loopback(port))
	return broker
}

func TestLostBrokerAndItsReturnAreLogged(t *testing.T) {
	t.Parallel()
	dir, port := embeddedProject(t), harness.FreePorts(t, 1)
	external := "--set=bootstrap.servers=" + harness.Loopback(port)
	broker := startBroker(t, dir, port)
	harness.Run(t, dir, "broker", "--port", "0", "--dir", "kafka").ExpectExit(1, "another process")
	harness.Run(t, dir, "broker", "--port", strconv.Itoa(port), "--dir", "other").ExpectExit(1, "address already in use")
	harness.StartWithInput(t, dir, "one", "produce", "p.yaml", "in", external).ExpectExit(0)
	follower := harness.Start(t, dir, "consume", "p.yaml", "in", "--follow", external)
	follower.WaitForStdout(`"one"`)

	broker.Kill()
	follower.WaitForLog("WARN  Cannot connect to Kafka broker; retrying  broker=" + harness.Loopback(port))
	startBroker(t, dir, port)
	harness.StartWithInput(t, dir, "two", "produce", "p.yaml", "in", external).ExpectExit(0)
	follower.WaitForStdout(`"two"`)
	follower.WaitForLog("WARN  Kafka broker is back")
}

func TestTransactionsStayWholeWhenTheBrokerIsKilled(t *testing.T) {
	t.Parallel()
	const kills, partitions = 5, 8
	dir, port := t.TempDir(), harness.FreePorts(t, 1)
	broker := startBroker(t, dir, port)
	env := harness.NewOn(t, harness.Loopback(port))
	env.CreateTopics(partitions, "out")

	var confirmed []string
	for round := range kills {
		client := env.Client(kgo.TransactionalID("writer"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
		commit := func(value string) error {
			records := make([]*kgo.Record, partitions)
			for i := range records {
				records[i] = &kgo.Record{Topic: env.Topic("out"), Partition: int32(i), Value: []byte(value)}
			}
			if err := errors.Join(client.BeginTransaction(), client.ProduceSync(t.Context(), records...).FirstErr()); err != nil {
				return err
			}
			err := client.EndTransaction(t.Context(), kgo.TryCommit)
			if err == nil {
				confirmed = append(confirmed, value)
			}
			return err
		}
		harness.Check(t, commit(fmt.Sprint(round)))
		victim := broker
		time.AfterFunc(rand.N(30*time.Millisecond), func() {
			victim.Kill()
			client.Close()
		})
		for n := 0; commit(fmt.Sprint(round, "-", n)) == nil; n++ {
		}
		broker.Wait()
		broker = startBroker(t, dir, port)
	}

	copies := map[string]int{}
	env.Scan("out", func(record *kgo.Record) { copies[string(record.Value)]++ })
	for _, value := range confirmed {
		if copies[value] == 0 {
			t.Errorf("transaction %s was confirmed and lost", value)
		}
	}
	for value, n := range copies {
		if n != partitions {
			t.Errorf("transaction %s has %d of its %d records", value, n, partitions)
		}
	}
}

func TestKillingAPipelineThatHostsTheBrokerLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const records, keys = 30000, 3
	dir := t.TempDir()
	var seed strings.Builder
	for i := range records {
		fmt.Fprintf(&seed, `{"id":%d,"group":%d}`+"\n", i, i%keys)
	}
	harness.WriteFile(t, dir+"/seed.jsonl", seed.String())
	harness.WriteFile(t, dir+"/p.yaml", `
settings: {application.id: app, bootstrap.servers: embedded, processing.guarantee: exactly_once_v2, commit.interval.ms: 5}
topics:
  in: {partitions: 2, seed: {file: seed.jsonl, key: id}}
  out: {partitions: 1}
sources:
  in: {topic: in, value: json}
processors:
  grouped: {from: in, plugin: rekey, config: {key: group}}
  counts: {from: grouped, repartition: true, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: counts, topic: out, value: json}
`)
	// One kill comes around the seeding, and two once there is committed output.
	seeding := harness.Start(t, dir, "run", "p.yaml")
	seeding.WaitForLog("Created topics")
	seeding.Kill()
	for range 2 {
		processing := harness.Start(t, dir, "run", "p.yaml", "--tail", "out")
		processing.WaitForStdout("\n")
		time.Sleep(rand.N(50 * time.Millisecond))
		processing.Kill()
	}

	out := harness.Run(t, dir, "run", "p.yaml", "--drain", "--tail", "out").ExpectExit(0).Stdout()
	counts := map[string]int{}
	for line := range strings.Lines(out) {
		var record struct {
			Key   string
			Value struct{ N int }
		}
		harness.Check(t, json.Unmarshal([]byte(line), &record))
		if record.Value.N != counts[record.Key]+1 {
			t.Fatalf("the count of %s went from %d to %d", record.Key, counts[record.Key], record.Value.N)
		}
		counts[record.Key] = record.Value.N
	}
	if want := map[string]int{"0": records / keys, "1": records / keys, "2": records / keys}; !maps.Equal(counts, want) {
		t.Fatalf("counted %v, want %v", counts, want)
	}
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	t.Parallel()
	dir, port := embeddedProject(t), harness.FreePorts(t, 1)
	broker, external := startBroker(t, dir, port), "--set=bootstrap.servers="+harness.Loopback(port)
	harness.StartWithInput(t, dir, "one", "produce", "p.yaml", "in", external).ExpectExit(0)
	p := harness.Start(t, dir, "run", "p.yaml", "--tail", "in", external)
	p.WaitForStdout("one")
	// With no broker, an orderly stop takes a long time.
	broker.Kill()
	p.Signal(syscall.SIGINT)
	p.Signal(syscall.SIGTERM)
	p.ExpectExit(1, "Second signal")
}
