package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// bench is the broker, the builds and the inputs that all measurements share.
type bench struct {
	options
	verdicts
	ctx       context.Context
	root, dir string
	client    *kgo.Client
	admin     *kadm.Client
	classpath func() string
	modules   map[string]string
	runs      int
	cleanUps  []func()
}

func (b *bench) command(name string, args ...string) string {
	cmd := exec.CommandContext(b.ctx, name, args...)
	cmd.Dir, cmd.Stderr = b.root, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", cmd, err, out))
	}
	return string(out)
}

func (b *bench) setUp() {
	b.root = filepath.Dir(strings.TrimSpace(b.command("go", "env", "GOMOD")))
	b.dir, b.modules = must(os.MkdirTemp("", "wasmstreams-bench-")), map[string]string{}
	b.cleanUps = append(b.cleanUps, func() { _ = os.RemoveAll(b.dir) })
	if b.binary == "" {
		b.binary = filepath.Join(b.dir, "wasmstreams")
		b.command("go", "build", "-o", b.binary, "./cmd/wasmstreams")
	}
	b.classpath = sync.OnceValue(b.buildStreams)
	if b.brokers == "" {
		b.startBroker()
	}
	b.client = must(kgo.NewClient(kgo.SeedBrokers(b.brokers), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(2*time.Millisecond), kgo.ProducerBatchMaxBytes(batchBytes)))
	b.admin = kadm.NewClient(b.client)
	b.cleanUps = append(b.cleanUps, b.client.Close)
}

func (b *bench) close() {
	for _, cleanUp := range slices.Backward(b.cleanUps) {
		cleanUp()
	}
}

func freePort() int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (b *bench) startBroker() {
	log.Print("starting Apache Kafka")
	script, dir, port := filepath.Join(b.root, "tests/kafka/kafka.sh"), filepath.Join(b.dir, "kafka"), strconv.Itoa(freePort())
	b.cleanUps = append(b.cleanUps, func() { _ = exec.Command(script, "stop", dir).Run() })
	b.command(script, "start", dir, port, "log.segment.delete.delay.ms=1000")
	b.brokers = "127.0.0.1:" + port
}

func (b *bench) buildStreams() string {
	project, classes, list := filepath.Join(b.root, "tests/bench/streams"), filepath.Join(b.dir, "classes"), filepath.Join(b.dir, "classpath")
	b.command("mvn", "--batch-mode", "--quiet", "--file", filepath.Join(project, "pom.xml"), "dependency:build-classpath", "-Dmdep.outputFile="+list)
	jars := string(must(os.ReadFile(list)))
	sources := must(filepath.Glob(filepath.Join(project, "src/main/java/bench/*.java")))
	b.command("javac", append([]string{"-Xlint:all,-path", "-Werror", "-cp", jars, "-d", classes}, sources...)...)
	return classes + ":" + jars
}

// module builds the plugin of a language once.
func (b *bench) module(language string) string {
	if b.modules[language] == "" {
		b.modules[language] = filepath.Join(b.dir, language+".wasm")
		b.command(b.binary, "plugin", "build", "tests/bench/plugins/"+language, "-o", b.modules[language])
	}
	return b.modules[language]
}

func (b *bench) describeMachine() string {
	model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo")))
	java, _, _ := strings.Cut(b.command("java", "--version"), "\n")
	if model == nil {
		model = [][]byte{nil, []byte(runtime.GOARCH)}
	}
	return fmt.Sprintf("%d cores of %s, %s, %s. Rounds: %d. Records: %d.", runtime.NumCPU(), model[1], runtime.Version(), java, b.rounds, b.records)
}

// await repeats done until it holds.
func (b *bench) await(what string, interval time.Duration, done func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(interval) {
		if check(b.ctx.Err()); time.Now().After(deadline) {
			check(fmt.Errorf("gave up waiting for %s", what))
		}
	}
}
