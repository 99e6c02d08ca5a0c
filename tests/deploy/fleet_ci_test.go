//go:build ci

package deploy_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// withAccounts counts the records of each key of a second topic.
var withAccounts = edit(counting,
	"processors:\n", "  accounts: {topic: \"{{accounts}}\"}\nprocessors:\n  balance: {from: accounts, plugin: aggregate, stores: [balances], config: {fields: {n: count}}}\n",
	"sinks:\n", "sinks:\n  balanced: {from: balance, topic: \"{{balanced}}\", value: json}\n")

func TestFiftyDeploymentsAndAMigrationOnApacheKafkaWithKills(t *testing.T) {
	if os.Getenv("WASMSTREAMS_TEST_BROKERS") == "" {
		t.Setenv("WASMSTREAMS_TEST_BROKERS", harness.StartKafka(t).Address)
	}
	const keys, deployments, migration = 1_000_000, 50, 25
	r := newRig(t, withAccounts, "session.timeout.ms: 6000", "heartbeat.interval.ms: 500", "num.standby.replicas: 1")
	r.CreateTopics(partitions, "accounts", "balanced")
	r.copyMillion()
	touchAll := func() {
		for first := 0; first < keys; first += 100_000 {
			records := make([]*kgo.Record, 100_000)
			for i := range records {
				records[i] = harness.Record(fmt.Sprint("k", first+i), "v")
			}
			r.Produce("accounts", records...)
		}
	}
	touchAll()
	names := []string{"a", "b"}
	fleet := []*instance{r.start("a"), r.start("b")}
	awaitFleet(fleet...)
	r.WaitCommitted("accounts")
	stop := r.load(10)

	kills, tries := 0, 0
	restart := func(victim int) {
		fleet[victim].Kill()
		kills++
		fleet[victim] = r.start(names[victim])
	}
	for version := 2; version < 2+deployments; version++ {
		yaml, stores := stamped(withAccounts, version), fmt.Sprintf("s%d: {drop: true}", version/5-1)
		// Every fifth replaces a branch, and so changes the tasks.
		yaml = edit(yaml, "sinks:\n", fmt.Sprintf("  s%d: {from: by-user, plugin: table, stores: [s%[1]d]}\nsinks:\n", version/5))
		if version >= migration {
			yaml, stores = migrated+yaml, stores+", balances: {version: 2, migration: million}"
		}
		yaml = "stores: {" + stores + "}\n" + yaml
		for first := true; ; first = false {
			tries++
			command := fleet[version%2].deploy(yaml)
			if first && version%4 == 0 {
				time.Sleep(rand.N(900 * time.Millisecond))
				restart(version / 4 % 2)
			}
			if command.Wait() == 0 {
				break
			} else if tries > 2*deployments {
				t.Fatalf("deployment %d does not get through:\n%s", version, command.Log())
			}
		}
		for victim := 0; version == migration && victim < 2; victim++ {
			fleet[victim].WaitForLog("Migrating a store")
			if log := fleet[victim].Log(); victim == 0 && strings.Count(log, "Migrated a store") == strings.Count(log, "Migrating a store") {
				t.Fatal("the migration has ended before the kill, which proves too little")
			}
			restart(victim)
		}
	}
	stop()
	touchAll()
	t.Logf("%d deployments in %d tries, with %d kills, over %d events", deployments, tries, kills, r.sent)
	if used := r.auditEvents(); used < deployments*4/5 {
		t.Errorf("only %d versions had records, which proves too little", used)
	}
	r.auditCounts()
	r.WaitCommitted("accounts")
	seen := make(map[string]int8, keys)
	r.Scan("balanced", func(record *kgo.Record) {
		key := string(record.Key)
		if want := []string{`{"n":1}`, `{"n":1000002}`, "nothing"}[seen[key]]; string(record.Value) != want {
			t.Fatalf("%s has %s, want %s", key, record.Value, want)
		}
		seen[key]++
	})
	for i := range keys {
		equal(t, seen[fmt.Sprint("k", i)], 2)
	}
}
