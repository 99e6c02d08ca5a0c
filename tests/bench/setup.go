package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// bench is the broker, the builds and the inputs that all measurements share.
type bench struct {
	options
	results *results
	// ctx ends with the present attempt, and whole with the run.
	ctx, whole context.Context
	cleanUps   []func()
	rowName    string

	// root is the project's folder, and work one that each start empties.
	root, work string
	binary     string
	builds     map[string]string
	// isEdited says that the working tree differs from the commit.
	isEdited   bool
	ownsBroker bool
	client     *kgo.Client
	admin      *kadm.Client
	// inputs says of each topic that was loaded whether the present row has used it.
	inputs map[string]bool
	jobs   int
	// flinkSession outlives the row that starts it, as a session cluster does.
	flinkSession *javaPeer
}

func (b *bench) command(name string, args ...string) string {
	cmd := exec.CommandContext(b.ctx, name, args...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = b.root, &complaints
	out, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s%s", name, err, out, &complaints))
	}
	return strings.TrimSpace(string(out))
}

func (b *bench) resultsFile() string { return filepath.Join(b.dir, "results.json") }

func (b *bench) setUp() {
	b.root, b.dir = filepath.Dir(b.command("go", "env", "GOMOD")), must(filepath.Abs(b.dir))
	b.work, b.builds, b.inputs = filepath.Join(b.dir, "work"), map[string]string{}, map[string]bool{}
	check(os.MkdirAll(filepath.Join(b.dir, "logs"), 0o755))
	lock := flock.New(filepath.Join(b.dir, "lock"))
	if !must(lock.TryLock()) {
		check(fmt.Errorf("another run is using %s", b.dir))
	}
	b.atEnd(func() { check(lock.Unlock()) })
	// A run that was killed has left its broker and its files.
	b.emptyWorkFolder()
	b.atEnd(b.emptyWorkFolder)
	b.atEnd(b.stopFlink)

	if b.prebuilt != "" {
		b.binary = must(filepath.Abs(b.prebuilt))
	} else {
		b.binary = filepath.Join(b.work, "wasmstreams")
		b.command("go", "build", "-buildvcs=false", "-trimpath", "-o", b.binary, "./cmd/wasmstreams")
	}
	if b.profiles != "" {
		b.results = &results{Rows: map[string]*row{}}
		return
	}
	b.results = must(loadResults(b.resultsFile(), origin{
		Commit:     b.command("git", "rev-parse", "HEAD"),
		Binary:     fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(b.binary)))),
		Machine:    describeMachine(),
		conditions: b.conditions,
	}))
	b.isEdited = b.command("git", "status", "--porcelain", "--untracked-files=no", "--", ".", ":!docs", ":!README.md") != ""
	log.Printf("%s has %d rows so far", b.resultsFile(), len(b.results.Rows))
}

func (b *bench) emptyWorkFolder() {
	b.command(filepath.Join(b.root, "tests/kafka/kafka.sh"), "stop", filepath.Join(b.work, "kafka"))
	check(os.RemoveAll(b.work))
	check(os.Mkdir(b.work, 0o755))
}

// connect starts a broker unless one was named, the first time that a row is to be measured.
func (b *bench) connect() {
	if b.client != nil {
		return
	}
	if b.brokers == "" {
		b.startBroker()
	}
	b.client = must(kgo.NewClient(kgo.SeedBrokers(b.brokers), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(2*time.Millisecond), kgo.ProducerBatchMaxBytes(batchBytes)))
	b.admin = kadm.NewClient(b.client)
	b.atEnd(b.client.Close)
}

func freePort() int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (b *bench) startBroker() {
	log.Print("starting Apache Kafka")
	port := strconv.Itoa(freePort())
	args := []string{"KAFKA_HEAP=1g", filepath.Join(b.root, "tests/kafka/kafka.sh"), "start", filepath.Join(b.work, "kafka"), port,
		"log.segment.delete.delay.ms=1000",
		// The inputs' times are years ago, and changelogs carry them.
		"log.retention.check.interval.ms=86400000"}
	if !b.isQuick() {
		// The script's broker is set up to start quickly. This one runs for long.
		args = append([]string{"_JAVA_OPTIONS=-XX:TieredStopAtLevel=4 -Xms1g"}, args...)
	}
	b.command("env", args...)
	b.brokers, b.ownsBroker = "127.0.0.1:"+port, true
}

// build makes something once, at a path in the work folder.
func (b *bench) build(name string, makeAt func(path string)) string {
	if b.builds[name] == "" {
		path := filepath.Join(b.work, name)
		makeAt(path)
		b.builds[name] = path
	}
	return b.builds[name]
}

func describeMachine() string {
	model := runtime.GOARCH
	if found := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo"))); found != nil {
		model = string(found[1])
	}
	return fmt.Sprintf("%d cores of %s, with %s, Java %d for Kafka Streams and Java %d for Flink",
		runtime.NumCPU(), model, runtime.Version(), streamsProject.jdk().version, flinkProject.jdk().version)
}
