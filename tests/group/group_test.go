// Package group_test tests the commands about an application's group, and how
// the group treats instances that differ.
package group_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// counting has two subtopologies of two tasks each. The second has a store.
const counting = `
settings:
  commit.interval.ms: 100
sources:
  in: {topic: "{{in}}", value: json, on_error: dead-letter}
processors:
  keyed: {from: in, plugin: rekey, config: {key: user}}
  counted: {from: keyed, repartition: true, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: counted, topic: "{{out}}", value: json}
`

func newCounting(t *testing.T, env *harness.Env) (pipeline string) {
	t.Helper()
	env.CreateTopics(2, "in", "out")
	return env.Pipeline(counting)
}

func visits(user string, n int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = harness.Record(fmt.Sprint(i), fmt.Sprintf(`{"user":%q}`, user))
	}
	return records
}

func expectCount(t *testing.T, env *harness.Env, user string, n int) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got, want := harness.Latest(env.Read("out"))[user], fmt.Sprintf(`{"n":%d}`, n); got != want {
			return fmt.Errorf("%s has %q, want %s", user, got, want)
		}
		return nil
	})
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	// Columns are as wide as their contents.
	text = strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

func report[T any](t *testing.T, env *harness.Env, args ...string) (result T) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(env.Run(append(args, "--json")...).ExpectExit(0).Stdout()), &result))
	return result
}

type description struct {
	State   string
	Lag     int64
	Members []struct {
		ProcessID       string `json:"process_id"`
		Threads         int
		Active, Standby []string
	}
}

// awaitMembers waits until so many instances share the four tasks evenly.
func awaitMembers(t *testing.T, env *harness.Env, pipeline string, n int) (d description) {
	t.Helper()
	harness.Eventually(t, func() error {
		d = report[description](t, env, "group", "describe", pipeline)
		settled := d.State == "Stable" && len(d.Members) == n
		for _, m := range d.Members {
			settled = settled && len(m.Active) == 4/n
		}
		if !settled {
			return fmt.Errorf("the group is %+v", d)
		}
		return nil
	})
	return d
}

func TestDescribeShowsMembersTasksAndLag(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline := newCounting(t, env)
	describe := func() string { return env.Run("group", "describe", pipeline).ExpectExit(0).Stdout() }
	env.ProduceTo("in", 1, visits("ann", 5)...)
	expectText(t, describe(), "is Dead, with a lag of 5", "never run", env.Topic("in")+" 1 - 5 5 -")

	a := env.Start("a", pipeline, "--set", "num.standby.replicas=1")
	b := env.Start("b", pipeline, "--set", "num.standby.replicas=1")
	d := awaitMembers(t, env, pipeline, 2)
	text := describe()
	for i, m := range d.Members {
		if other := d.Members[1-i]; len(m.Standby) != 1 || m.Standby[0] != other.Active[1] {
			t.Errorf("one instance runs %v, and the other stands by for %v", other.Active, m.Standby)
		}
		expectText(t, text, "is Stable", m.ProcessID, strings.Join(m.Active, ",")+" "+strings.Join(m.Standby, ","))
	}

	expectCount(t, env, "ann", 5)
	a.Stop()
	b.Stop()
	env.ProduceTo("in", 1, visits("ann", 3)...)
	expectText(t, describe(), "is Empty, with a lag of 3", env.Topic("in")+" 1 5 8 3 -")
}

func TestAnotherTopologyIsRefused(t *testing.T) {
	t.Parallel()
	testAnotherTopologyIsRefused(t, harness.New(t))
}

func testAnotherTopologyIsRefused(t *testing.T, env *harness.Env) {
	pipeline, alone := newCounting(t, env), []string{"--set", "plugins.swap=false"}
	changed := env.NamedPipeline("changed.yaml", strings.Replace(counting, "sinks:",
		"  latest: {from: in, plugin: table, stores: [latest]}\nsinks:\n  copy: {from: latest, topic: \"{{copy}}\", value: json}", 1))
	env.CreateTopics(2, "copy")
	a, b := env.Start("a", pipeline, alone...), env.Start("b", pipeline, alone...)
	awaitMembers(t, env, pipeline, 2)
	env.Produce("in", visits("ann", 10)...)
	expectCount(t, env, "ann", 10)
	env.WaitCommitted("in")
	env.WaitCommitted("counted-repartition")

	env.Start("newcomer", changed, alone...).ExpectExit(1, "refused", "incompatible", env.Topic("latest-changelog"))

	// Apache Kafka hands this one its old tasks without asking the leader.
	a.Kill()
	env.Produce("in", visits("bob", 10)...)
	env.Start("a", changed, alone...).ExpectExit(1, "refused", "incompatible", env.Topic("latest-changelog"))
	expectCount(t, env, "bob", 10)
	if records := env.Read("copy"); len(records) > 0 {
		t.Errorf("a refused instance wrote %d records", len(records))
	}

	// With no one else left, the new topology stands.
	env.WaitCommitted("in")
	env.WaitCommitted("counted-repartition")
	b.Kill()
	env.Start("b", changed, alone...)
	env.Produce("in", visits("ann", 1)...)
	env.WaitForRecords("copy", 1)
	expectCount(t, env, "ann", 11)
}

func TestHistorySaysWhenTheBrokerHasNone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.WriteFile(t, dir+"/p.yaml", "settings: {application.id: app, bootstrap.servers: embedded}\n"+
		"sources: {in: {topic: in}}\nsinks: {out: {from: in, topic: out}}\n")
	harness.Run(t, dir, "group", "history", "p.yaml").ExpectExit(1, "does not offer the topic __consumer_offsets", "group describe")
}
