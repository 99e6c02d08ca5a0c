package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// contender runs jobs, one at a time.
type contender interface {
	// launch returns at once, and ready when the job's state is loaded.
	launch(j *job) *process
	ready()
	stop()
	kill()
}

// wasmstreams is a new process for each job.
type wasmstreams struct {
	*bench
	*process
	inGo bool
	// script is the language of the plugin named script, if the workload has one.
	script  string
	checked *job
}

// prepare does what an operator does ahead of a start: it builds the plugin, and
// checks the pipeline, which also fills the compile cache.
func (w *wasmstreams) prepare(j *job) string {
	path := filepath.Join(w.dir, j.app+".yaml")
	processors, modules := j.native, map[string]string{}
	if w.inGo {
		processors, modules["go"] = j.inGo, w.module("go")
	} else if w.script != "" {
		modules["script"] = w.module(w.script)
	} else if strings.Contains(processors, "plugin: rust") {
		modules["rust"] = w.module("rust")
	}
	check(os.WriteFile(path, []byte(j.pipeline(processors, modules)), 0o600))
	if w.checked != j {
		w.command(w.binary, "check", path)
		w.checked = j
	}
	return path
}

func (w *wasmstreams) launch(j *job) *process {
	args := []string{"run", w.prepare(j)}
	for _, setting := range w.settings {
		args = append(args, "--set", setting)
	}
	w.process = w.spawn(w.binary, args...)
	return w.process
}

func (w *wasmstreams) ready() { w.awaitLog("All tasks of the thread are running") }

func (w *wasmstreams) stop() {
	check(w.cmd.Process.Signal(syscall.SIGTERM))
	w.awaitLog("Stopped")
	check(w.cmd.Wait())
}

// kafkaStreams keeps its JVM from job to job, until it is killed.
type kafkaStreams struct {
	*bench
	*process
	// collecting is how long the last job spent on garbage collection.
	collecting time.Duration
}

func (k *kafkaStreams) launch(j *job) *process {
	if k.process == nil || k.cmd.ProcessState != nil {
		// The serial collector has the least overhead of its own.
		k.process = k.spawn("java", fmt.Sprintf("-Xmx%dm", cmp.Or(k.heapMiB, j.heapMiB)), "-XX:+UseSerialGC", "-cp", k.classpath(), "bench.Main")
	}
	k.resetPeak()
	var settings []string
	for name, value := range j.properties() {
		settings = append(settings, name+"="+value)
	}
	must(fmt.Fprintln(k.stdin, strings.Join(settings, "\t")))
	return k.process
}

func (k *kafkaStreams) ready() { k.awaitLog("RUNNING") }

func (k *kafkaStreams) stop() {
	must(fmt.Fprintln(k.stdin, "stop"))
	k.collecting = must(time.ParseDuration(k.awaitLog("STOPPED ") + "ms"))
}

// warm runs a job of the same kind first, so that the JVM has compiled its code.
func (k *kafkaStreams) warm(w workload, guarantee string) {
	for until := time.Now().Add(k.warmUp); time.Now().Before(until); {
		j := k.newJob(w, guarantee, "")
		k.launch(j)
		k.ready()
		k.await("the warm-up", 100*time.Millisecond, func() bool { return time.Now().After(until) || k.size(j.output) >= j.outputs })
		k.stop()
		k.discard(j)
	}
}

// copier is the ceiling: franz-go alone, with no state, plugin or commit.
type copier struct {
	*bench
	*process
}

const copyCommand = "copy"

func (c *copier) launch(j *job) *process {
	c.process = c.spawn(must(os.Executable()), copyCommand, c.brokers, j.input, j.output, j.settings["linger.ms"]+"ms")
	return c.process
}

func (c *copier) ready() { c.awaitLog("copying") }
func (c *copier) stop()  { c.kill() }

func plainCopy(brokers, input, output, linger string) {
	client := must(kgo.NewClient(kgo.SeedBrokers(brokers), kgo.ConsumeTopics(input), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(must(time.ParseDuration(linger))), kgo.ProducerBatchMaxBytes(batchBytes)))
	log.Print("copying")
	for ctx := context.Background(); ; {
		for record := range client.PollFetches(ctx).RecordsAll() {
			record.Topic = output
			client.Produce(ctx, record, nil)
		}
	}
}
