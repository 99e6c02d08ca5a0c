//go:build ci

package promises

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var pin = flag.String("pin", "", "write the modules and the recording into this new folder of testdata")

func pinned(fixture string) bool { return filepath.Base(fixture) == *pin }

// destination is the folder that -pin names, or else a copy of the fixture that is thrown away.
func destination(t *testing.T, fixture string) string {
	if name := filepath.Base(fixture); pinned(fixture) {
		if checksums(t)[name] != "" {
			t.Fatalf("fixture %s has its checksum, and is never made again", name)
		}
		return fixture
	}
	dir := t.TempDir()
	harness.Check(t, os.CopyFS(dir, os.DirFS(fixture)))
	return dir
}

func writeZip(t *testing.T, dir string, path ...string) {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	harness.Check(t, archive.AddFS(os.DirFS(dir)))
	harness.Check(t, archive.Close())
	harness.WriteFile(t, filepath.Join(path...), data.String())
}

func TestSourcesStillWorkWithTodaysSDKs(t *testing.T) {
	eachFixture(t, "plugins", func(t *testing.T, fixture string) {
		fixture = destination(t, fixture)
		for _, language := range []string{"rust", "c", "assemblyscript"} {
			module := build(t, newProject(t, fixture, language))
			expectToPass(t, fixture, module)
			harness.WriteFile(t, filepath.Join(fixture, "plugins", language+".wasm"), harness.ReadFile(t, module))
		}
		writeZip(t, newProject(t, fixture, "go"), fixture, "plugins", "go-project.zip")
	})
}

// script is stored/script.yaml.
type script struct {
	// Topics gives each topic's number of partitions.
	Topics map[string]int32
	// Processed is done while an instance runs.
	Processed []struct {
		Send batch
		// Command is a command, and then its arguments after the pipeline.
		Command []string
	}
	// Killed, unless nil, is processed by an instance that is then killed. Its state directory is the one that is recorded.
	Killed batch
	// Stranded gets as far as a repartition topic, since with these variables
	// the instance fails behind it.
	Stranded struct {
		Send      batch
		Variables []string
		// Error is part of what it must fail with, in a recording that is kept. Another failure may come first on a busy machine.
		Error string
	}
	// WhileStopped are commands that come after that, and BeforeResuming those that each later release runs itself.
	WhileStopped   [][]string `yaml:"while_stopped"`
	BeforeResuming [][]string `yaml:"before_resuming"`
	// Waiting is left for the instance that resumes.
	Waiting batch
}

// batch holds, by topic, records of the form [TIMESTAMP, KEY, VALUE], and
// perhaps the header "op". An empty value is a tombstone.
type batch map[string][][]string

func (a *application) send(b batch) {
	a.t.Helper()
	for topic, rows := range b {
		for _, row := range rows {
			sinceEpoch, err := time.ParseDuration(row[0] + "ms")
			harness.Check(a.t, err)
			record := &kgo.Record{Timestamp: time.UnixMilli(sinceEpoch.Milliseconds()), Key: []byte(row[1])}
			if row[2] != "" {
				record.Value = []byte(strings.ReplaceAll(row[2], "…", large))
			}
			for _, op := range row[3:] {
				record.Headers = append(record.Headers, kgo.RecordHeader{Key: "op", Value: []byte(op)})
			}
			a.Produce(topic, record)
		}
	}
}

// perform leaves in stateCopy the state directory that is to be recorded.
func (a *application) perform(s script, stateCopy string) (r recording) {
	t := a.t
	for name, partitions := range s.Topics {
		configs := map[string]string{"retention.ms": "-1"}
		if strings.HasPrefix(name, "global-") {
			configs["cleanup.policy"] = "compact"
		}
		a.CreateTopic(name, partitions, configs)
	}
	for _, step := range s.Processed {
		if a.send(step.Send); step.Command == nil {
			a.command("run", "--drain").ExpectExit(0)
			continue
		}
		p := a.serve()
		args := step.Command[1:]
		for i, arg := range args {
			args[i] = strings.Replace(arg, "FIXTURE", a.fixture, 1)
		}
		if slices.Contains(args, "by-country") {
			a.changeKeyAsTheChangelogSays(step.Command[0], args)
		} else {
			a.command(step.Command[0], args...).ExpectExit(0)
		}
		p.Stop()
	}

	p := a.serve()
	request := kmsg.DescribeGroupsRequest{Groups: []string{a.App}}
	described, err := request.RequestWith(t.Context(), a.Client())
	harness.Check(t, err)
	only := described.Groups[0].Members[0]
	r = recording{App: a.App, Subscription: only.ProtocolMetadata, Assignment: only.MemberAssignment, Members: a.members(), History: a.history()}
	if s.Killed == nil {
		p.Stop()
	} else {
		r.Checkpointed = a.killAfterCheckpoint(p, s.Killed)
		r.FileSizes = copyTrimmed(t, a.stateDir, stateCopy)
	}

	a.send(s.Stranded.Send)
	failing := *a
	failing.variables = append(s.Stranded.Variables, a.variables...)
	if failed := failing.command("run", "--drain").ExpectExit(1); pinned(a.fixture) {
		failed.WaitForLog(s.Stranded.Error)
	}
	if s.Killed == nil {
		r.FileSizes = copyTrimmed(t, a.stateDir, stateCopy)
	}
	for _, command := range s.WhileStopped {
		a.command(command[0], command[1:]...).ExpectExit(0)
	}
	a.send(s.Waiting)
	r.BeforeResuming = s.BeforeResuming
	return r
}

// killAfterCheckpoint returns, by topic, the offsets up to which the state directory then holds the stores.
func (a *application) killAfterCheckpoint(p *harness.Process, b batch) (checkpointed map[string]map[int32]int64) {
	a.send(b)
	for topic := range b {
		if !strings.HasPrefix(topic, "global-") {
			a.WaitCommitted(topic)
		}
	}
	// Nothing shows that every repartition is read, or that a checkpoint is written, which is due every 30 s. If either
	// were not, the tests that resume from the recording would fail.
	time.Sleep(5 * time.Second)
	topics, err := a.Admin.ListTopics(a.t.Context())
	harness.Check(a.t, err)
	checkpointed = map[string]map[int32]int64{}
	for _, topic := range topics.Names() {
		if name, ours := strings.CutPrefix(topic, a.App+"-"); ours && fillsStore(name) {
			checkpointed[name] = a.EndOffsets(topic)
		}
	}
	if pinned(a.fixture) {
		time.Sleep(45 * time.Second)
	}
	p.Kill()
	return checkpointed
}

// copyTrimmed leaves out the zeros at the end of each file, of which a killed Badger has hundreds of megabytes. It returns the whole sizes.
func copyTrimmed(t *testing.T, from, to string) map[string]int64 {
	sizes := map[string]int64{}
	harness.Check(t, fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content := harness.ReadFile(t, from, path)
			harness.WriteFile(t, filepath.Join(to, path), strings.TrimRight(content, "\x00"))
			sizes[path] = int64(len(content))
		}
		return err
	}))
	return sizes
}

// changeKeyAsTheChangelogSays stands in for the first release's swap of a key above a store that is still empty.
// A record could reach the store under its old key meanwhile, which only a deployment prevents.
func (a *application) changeKeyAsTheChangelogSays(swap string, args []string) {
	a.command(swap, args...).ExpectExit(1, "put the change in the pipeline's file, and deploy that")
	file := filepath.Join(a.fixture, "stored", "pipeline.yaml")
	harness.WriteFile(a.t, file, strings.Replace(harness.ReadFile(a.t, file), "key: customer.region", "key: customer.country", 1))
	a.command("deploy", file).ExpectExit(0)
}

func (a *application) dumpTopics() (topics []topic) {
	t := a.t
	details, err := a.Admin.ListTopics(t.Context())
	harness.Check(t, err)
	for _, detail := range details.Sorted() {
		name, ours := strings.CutPrefix(detail.Topic, a.App+"-")
		if !ours {
			continue
		}
		dumped := topic{Name: name, ID: detail.ID[:], Configs: map[string]string{}, Partitions: make([][]entry, len(detail.Partitions))}
		configs, err := a.Admin.DescribeTopicConfigs(t.Context(), detail.Topic)
		harness.Check(t, err)
		for _, config := range configs[0].Configs {
			if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
				dumped.Configs[config.Key] = config.MaybeValue()
			}
		}
		for partition := range dumped.Partitions {
			dumped.Partitions[partition] = a.dumpPartition(detail.Topic, int32(partition))
		}
		topics = append(topics, dumped)
	}
	return topics
}

func (a *application) dumpPartition(topic string, partition int32) []entry {
	first, end := a.StartOffsets(topic)[partition], a.EndOffsets(topic)[partition]
	client := a.Client(kgo.KeepControlRecords(), kgo.FetchIsolationLevel(kgo.ReadUncommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().At(first)}}))
	ctx, cancel := context.WithTimeout(a.t.Context(), harness.Patience)
	defer cancel()
	entries := make([]entry, first)
	for int64(len(entries)) < end {
		fetches := client.PollFetches(ctx)
		harness.Check(a.t, fetches.Err())
		for record := range fetches.RecordsAll() {
			entries = append(entries, entryOf(record))
		}
	}
	// A transaction may have lost its beginning, and must not end without one.
	for offset := range first {
		entries[offset] = entry{Purged: true, Transactional: first < end && entries[first].Transactional}
	}
	return entries
}

func entryOf(r *kgo.Record) entry {
	if r.Attrs.IsControl() {
		// A marker's key ends in its type.
		commit := r.Key[len(r.Key)-1] == byte(kmsg.ControlRecordKeyTypeCommit)
		return entry{Transactional: true, Commit: commit, Abort: !commit}
	}
	return entry{Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp.UnixMilli(), Transactional: r.Attrs.IsTransactional()}
}

// This also shows that expected.txt is right for an application that never left Kafka.
func TestRecordingOnApacheKafka(t *testing.T) {
	eachFixture(t, "stored", func(t *testing.T, fixture string) {
		fixture = destination(t, fixture)
		var s script
		harness.Check(t, yaml.Unmarshal([]byte(harness.ReadFile(t, fixture, "stored", "script.yaml")), &s))
		var env *harness.Env
		if os.Getenv("WASMSTREAMS_TEST_BROKERS") != "" {
			env = harness.New(t)
		} else {
			env = harness.NewOn(t, harness.StartKafka(t).Address)
		}
		a := newApplication(t, fixture, env)
		dir := t.TempDir()
		r := a.perform(s, filepath.Join(dir, "state"))
		r.Topics = a.dumpTopics()
		offsets, err := a.Admin.FetchOffsets(t.Context(), a.App)
		harness.Check(t, cmp.Or(err, offsets.Error()))
		for _, o := range offsets.Sorted() {
			r.Offsets = append(r.Offsets, committed{o.Topic, o.Partition, o.At, o.Metadata})
		}

		text, err := json.MarshalIndent(r, "", " ")
		harness.Check(t, err)
		harness.WriteFile(t, filepath.Join(dir, "kafka.json"), string(text))
		writeZip(t, dir, fixture, "stored", "recording.zip")
		a.expectToResume(r)
		if pinned(fixture) && !t.Failed() {
			seal(t, fixture)
		}
	})
}

// seal writes the fixture's names.txt, and then its checksum.
func seal(t *testing.T, fixture string) {
	var lines []string
	for owner, names := range todaysNames(t) {
		slices.Sort(names)
		lines = append(lines, strings.Join(append([]string{owner + ":"}, names...), " ")+"\n")
	}
	slices.Sort(lines)
	harness.WriteFile(t, filepath.Join(fixture, "names.txt"), strings.Join(lines, ""))
	harness.WriteFile(t, "checksums.txt", harness.ReadFile(t, "checksums.txt")+filepath.Base(fixture)+" "+checksumOf(t, fixture)+"\n")
}
