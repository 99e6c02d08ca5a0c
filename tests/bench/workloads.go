package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
)

const (
	atLeastOnce = "at_least_once"
	exactlyOnce = "exactly_once_v2"

	cacheSetting = "statestore.cache.max.bytes"
)

var guarantees = []string{atLeastOnce, exactlyOnce}

// workload is a job that has a twin in Workloads.java, unless heapMiB is 0.
type workload struct {
	name, title string
	// keyShare is the percentage of a million keys that the input has.
	keyShare int
	cacheMiB int
	heapMiB  int
	// native and inGo are the processors, on built-in or Rust plugins and on a Go plugin.
	native, inGo string
}

const totals = `plugin: aggregate, stores: [totals], config: {fields: {orders: count, revenue: sum(amount)}`

var (
	filter = workload{"filter", "Filter and reshape", 10, 10, 128,
		`last: {from: in, plugin: rust, config: {mode: filter}}`,
		`last: {from: in, plugin: go, config: {mode: filter}}`}
	// Kafka Streams has all the heap that it could want here, so memory is not judged.
	filterInJQ = workload{"jq", "Filter and reshape in `jq`", 10, 10, 2048,
		`last: {from: in, plugin: jq, config: {program: "select(.quantity > 2) | {order: .id, product, total: .amount * .quantity, currency}"}}`, ""}
	enrich = workload{"enrich", "Enrich from a global table", 100, 128, 96,
		`last: {from: in, plugin: lookup, globals: [customers], config: {key: customer, into: buyer}}`,
		`last: {from: in, plugin: go, globals: [customers], config: {mode: enrich}}`}
	aggregate = workload{"aggregate", "Aggregate", 10, 32, 384,
		`last: {from: in, ` + totals + `}}`,
		`last: {from: in, plugin: go, stores: [totals], config: {mode: aggregate}}`}
	window = workload{"window", "Windowed aggregate after a repartition", 10, 32, 256,
		`keyed: {from: in, plugin: rekey, config: {key: product}}, last: {from: keyed, ` + totals + `, window: {size: 5m}}}`, ""}
	large = workload{"large", "Aggregate, state ten times the cache", 50, 2, 192, aggregate.native, ""}

	scripted = workload{"scripts", "Running totals in a script", 10, 32, 0, `last: {from: in, plugin: script, stores: [totals]}`, ""}

	passThrough = workload{"pass", "Pass-through", 10, 10, 0, `last: {from: in, plugin: rust, config: {mode: pass}}`, ""}
)

// job is one application: a workload with its own id, topics and state.
type job struct {
	workload
	app, guarantee       string
	input, table, output string
	outputs              int64
	// stores is that section of the pipeline, if it has one.
	stores string
	// settings go to every contender, and streamsSettings to Kafka Streams alone.
	settings, streamsSettings map[string]string
}

// newJob reads input, or if that is empty the workload's own.
func (b *bench) newJob(w workload, guarantee, input string) *job {
	b.runs++
	j := &job{workload: w, guarantee: guarantee, input: input, app: fmt.Sprintf("bench-%d-%d", os.Getpid(), b.runs), streamsSettings: map[string]string{}}
	j.output, j.outputs = j.app+"-out", int64(b.records)
	if input == "" {
		j.input = b.orders(partitions, b.records, b.keysOf(w))
	}
	switch w.name {
	case filter.name, filterInJQ.name:
		for i := range b.records {
			if quantity(i) <= 2 {
				j.outputs--
			}
		}
	case enrich.name:
		j.table = b.preload("customers", partitions, b.keys, customer)
		j.streamsSettings["bench.block.cache"] = strconv.Itoa(w.cacheMiB << 20)
	}
	j.settings = map[string]string{
		"application.id": j.app, "bootstrap.servers": b.brokers, "state.dir": filepath.Join(b.dir, j.app),
		"processing.guarantee": guarantee, "num.stream.threads": "1", cacheSetting: strconv.Itoa(w.cacheMiB << 20),
		"commit.interval.ms": map[string]string{atLeastOnce: "1000", exactlyOnce: "100"}[guarantee],
		"compression.type":   "none", "linger.ms": "100",
	}
	b.createTopic(j.output, partitions)
	return j
}

func (b *bench) keysOf(w workload) int { return b.keys * w.keyShare / 100 }

func (b *bench) discard(j *job) {
	b.deleteTopics(j.app + "-")
	check(os.RemoveAll(j.settings["state.dir"]))
}

func (j *job) pipeline(processors string, modules map[string]string) string {
	format := ", value: json"
	if j.name == passThrough.name {
		format = ""
	}
	// A batch is bounded by the request size here, and by batch.size there.
	text := fmt.Sprintf("settings:\n  max.request.size: %d\n", batchBytes)
	for name, value := range j.settings {
		text += fmt.Sprintf("  %s: %q\n", name, value)
	}
	for language, path := range modules {
		text += fmt.Sprintf("plugins: {%s: {module: %q}}\n", language, path)
	}
	if j.stores != "" {
		text += fmt.Sprintf("stores: {%s}\n", j.stores)
	}
	if j.table != "" {
		text += fmt.Sprintf("globals: {customers: {topic: %s, value: json}}\n", j.table)
	}
	return text + fmt.Sprintf("sources: {in: {topic: %s%s}}\nprocessors: {%s}\nsinks: {out: {from: last, topic: %s%s}}\n", j.input, format, processors, j.output, format)
}

func (j *job) properties() map[string]string {
	properties := map[string]string{
		"bench.workload": j.name, "bench.input": j.input, "bench.table": j.table, "bench.output": j.output,
		"batch.size": strconv.Itoa(batchBytes),
	}
	maps.Copy(properties, j.settings)
	maps.Copy(properties, j.streamsSettings)
	return properties
}
