package docs

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// Some pages show an output, but not how to get it. These tests bring it about.

// expectErrorOf requires that p ends with the error that a page shows, in which each old text becomes the new one after it.
func expectErrorOf(t *testing.T, path string, p *harness.Process, oldAndNew ...string) {
	t.Helper()
	want := strings.NewReplacer(oldAndNew...).Replace(blocksIn(t, path, "")[0].text)
	harness.Check(t, matchOutput(p.ExpectExit(1).Log(), "…\n"+want))
}

func TestErrorAboutLostInput(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(3, "orders", "out")
	pipeline := env.Pipeline(`
sources: {in: {topic: "{{orders}}"}}
sinks: {out: {from: in, topic: "{{out}}"}}`)
	sendHundred := func() {
		var records []*kgo.Record
		for range 100 {
			records = append(records, harness.Record("k", "v"))
		}
		env.ProduceTo("orders", 2, records...)
	}
	sendHundred()
	env.Drain("a", pipeline)
	sendHundred()

	var before kadm.Offsets
	before.Add(kadm.Offset{Topic: env.Topic("orders"), Partition: 2, At: 150})
	deleted, err := env.Admin.DeleteRecords(t.Context(), before)
	harness.Check(t, err)
	harness.Check(t, deleted.Error())
	expectErrorOf(t, "docs/guarantees.md", env.Start("a", pipeline, "--drain"), "orders", env.Topic("orders"))
}

func TestErrorAboutAnotherTopology(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "orders", "refunds", "out")
	start := func(instance, topics string) *harness.Process {
		return env.Start(instance, env.NamedPipeline(instance+".yaml", `
sources: {in: {topic: `+topics+`}}
sinks: {out: {from: in, topic: "{{out}}"}}`), "--set", "plugins.swap=false")
	}
	start("a", `"{{orders}}"`).WaitForTasks()
	expectErrorOf(t, "docs/scaling.md", start("b", `["{{orders}}", "{{refunds}}"]`),
		`group "orders"`, `group "`+env.App+`"`, "orders", env.Topic("orders"), "refunds", env.Topic("refunds"))
}

func TestErrorAboutAnUntrustedCertificate(t *testing.T) {
	t.Parallel()
	// The client gets no further than the handshake, so any server will do.
	server := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	address, dir := server.Listener.Addr().String(), t.TempDir()
	harness.WriteFile(t, dir+"/pipeline.yaml", `
settings: {application.id: orders, bootstrap.servers: "`+address+`", security.protocol: ssl}
sources: {orders: {topic: orders}}
`)
	expectErrorOf(t, "docs/security.md", harness.Run(t, dir, "run", "pipeline.yaml"), "kafka-1:9093", address)
}

func TestReportOfAFailedCase(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.save("pipeline.yaml", harness.ReadFile(t, "testdata/beside/pipeline.yaml"))
	r.save("pipeline.test.yaml", strings.Replace(blocksIn(t, "docs/testing.md", "yaml")[0].text, "amount: 5", "amount: 12", 1))
	harness.Check(t, matchOutput(r.run("wasmstreams test\n").ExpectExit(1).Stdout(), blocksIn(t, "docs/testing.md", "")[0].text))
}

func TestExampleOfAPrintedRecord(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	record := blocksIn(t, "docs/commands.md", "json")[0].text
	r.save("records.jsonl", strings.Repeat(record, 8))
	r.save("pipeline.yaml", `
settings: {application.id: a, bootstrap.servers: embedded}
topics: {revenue: {partitions: 1}}
sources: {revenue: {topic: revenue, value: json}}
`)
	r.try("wasmstreams produce pipeline.yaml revenue --records --file records.jsonl\n")
	harness.Check(t, matchOutput(r.try("wasmstreams consume pipeline.yaml revenue\n"), "…\n"+record))
}
