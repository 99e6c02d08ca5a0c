//go:build ci

package security

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// acl allows one operation. Its name is as the manual has it: INPUT, GLOBAL, OUTPUT, APP or APP-*.
type acl struct{ resource, name, operation string }

func (a acl) String() string { return a.operation + " on " + a.resource + " " + a.name }

func documentedACLs(t *testing.T) (acls []acl) {
	for _, documented := range harness.DocumentedACLs(t) {
		acls = append(acls, acl{documented.Resource, documented.Name, documented.Operation})
	}
	return acls
}

// application is a stateful, repartitioning, exactly-once pipeline with a
// global. Its own topics do not start with its id and a dash.
type application struct {
	t                    *testing.T
	env                  *harness.Env
	settings             settings
	input, table, output string
}

func newApplication(t *testing.T, k *securedKafka, s settings) *application {
	env := k.env(t)
	a := &application{t: t, env: env, input: env.App + ".orders", table: env.App + ".customers", output: env.App + ".totals"}
	a.settings = s.with("application.id", env.App, "repartition.purge.interval.ms", "100",
		"processing.guarantee", cmp.Or(s["processing.guarantee"], "exactly_once_v2"))
	env.CreateTopics(2, a.input, a.table, a.output)
	env.Produce(a.table, harness.Record("1", `{}`))
	env.Produce(a.input, harness.Record("1", `{"country":"NL"}`), harness.Record("2", `{"country":"NL"}`),
		harness.Record("3", `{"country":"PE"}`), harness.Record("4", "malformed"))
	return a
}

func (a *application) start(input, command string, args ...string) *harness.Process {
	return a.settings.start(a.t, fmt.Sprintf(`
globals:
  customers: {topic: %s, value: json}
sources:
  orders: {topic: %s, value: json, on_error: dead-letter}
processors:
  joined: {from: orders, plugin: lookup, globals: [customers], config: {into: customer}}
  by-country: {from: joined, plugin: rekey, config: {key: country}}
  totals: {from: by-country, repartition: true, plugin: aggregate, stores: [totals], config: {fields: {orders: count}}}
sinks:
  totals: {from: totals, topic: %s, value: json}
`, a.table, a.input, a.output), input, command, args...)
}

func (a *application) grant(user string, acls ...acl) {
	for _, granted := range acls {
		operation, err := kmsg.ParseACLOperation(granted.operation)
		harness.Check(a.t, err)
		builder := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Operations(operation).ResourcePatternType(kadm.ACLPatternLiteral)
		names := map[string][]string{"INPUT": {a.input}, "GLOBAL": {a.table}, "OUTPUT": {a.output}, "APP": {a.env.App}, "APP-*": {a.env.App + "-"}}[granted.name]
		if strings.HasSuffix(granted.name, "*") {
			builder.ResourcePatternType(kadm.ACLPatternPrefixed)
		}
		map[string]func(...string) *kadm.ACLBuilder{
			"Topic": builder.Topics, "Group": builder.Groups, "TransactionalId": builder.TransactionalIDs,
		}[granted.resource](names...)
		_, err = a.env.Admin.CreateACLs(a.t.Context(), builder)
		harness.Check(a.t, err)
		harness.Eventually(a.t, func() error {
			results, err := a.env.Admin.DescribeACLs(a.t.Context(), builder)
			if slices.ContainsFunc(results, func(r kadm.DescribeACLsResult) bool { return len(r.Described) == 0 }) {
				return errors.New("the ACL has not reached the broker")
			}
			return err
		})
	}
}

// expectSuccess runs twice, so that the second run restores from the changelog
// and finds the internal topics there.
func (a *application) expectSuccess(user string) {
	a.grant(user, documentedACLs(a.t)...)
	a.start("", "run", "--drain").ExpectExit(0)
	a.env.Produce(a.input, harness.Record("5", `{"country":"PE"}`))
	second := a.start("", "run")
	want := map[string]string{"NL": `{"orders":2}`, "PE": `{"orders":2}`}
	harness.Eventually(a.t, func() error {
		if got := harness.Latest(a.env.Read(a.output)); !maps.Equal(got, want) {
			return fmt.Errorf("totals are %v, want %v", got, want)
		}
		if starts := a.env.StartOffsets("totals-repartition"); starts[0]+starts[1] == 0 {
			return errors.New("the repartition topic has not been purged")
		}
		return nil
	})
	second.Stop()
	if letters := harness.Values(a.env.Read("dead-letters")); !slices.Equal(letters, []string{"malformed"}) {
		a.t.Errorf("dead letters are %q", letters)
	}
	if strings.Contains(second.Log(), "AUTHORIZATION_FAILED") {
		a.t.Error("something was refused")
	}
}

// expectToRunWithoutSwaps denies the topic of plugins, which APP-* would cover.
func (a *application) expectToRunWithoutSwaps(user string) {
	denial := kadm.NewACLs().Deny("User:" + user).DenyHosts("*").Operations(kadm.OpAll).ResourcePatternType(kadm.ACLPatternLiteral).Topics(a.env.Topic("plugins"))
	_, err := a.env.Admin.CreateACLs(a.t.Context(), denial)
	harness.Check(a.t, err)
	// ACLs reach the broker in order, and this waits for its own.
	a.grant(user, documentedACLs(a.t)...)
	p := a.start("", "run")
	p.WaitForLog("the fleet's versions cannot be read")
	p.WaitForLog("Swaps will not work")
	a.env.WaitForRecords(a.output, 2)
	p.Stop()
}

// expectComplaint withholds one ACL. The application must name it and stop,
// unless it can do without.
func (a *application) expectComplaint(user string, missing acl) {
	a.grant(user, slices.DeleteFunc(documentedACLs(a.t), func(granted acl) bool { return granted == missing })...)
	// With Describe, the refusal comes in the midst of the work rather than at the first look.
	a.grant(user, acl{missing.resource, missing.name, "Describe"})
	if missing.operation == "Delete" {
		a.start("", "run").WaitForLog("ACL Delete on topic")
		return
	}
	p := a.start("", "run", "--drain")
	if p.Wait() == 0 {
		// Some rights are needed only once there is something to check or restore.
		p = a.start("", "run", "--drain")
	}
	resource := map[string]string{"Topic": `topic "` + a.env.App, "Group": "the group", "TransactionalId": "the transactional ids"}[missing.resource]
	expectError(a.t, p, fmt.Sprintf("needs the ACL %s on %s", missing.operation, resource))
}
