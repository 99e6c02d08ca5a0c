// Package deploy_test changes the whole pipeline of running and stopped instances of the binary.
package deploy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	token      = "a-token-for-the-deploy-tests"
	partitions = 4
	users      = 7
	settings   = "settings:\n  api.token: " + token + "\n"
)

// counting gives each user's count, and says of each event which versions it met on either side of the repartition.
const counting = `
sources:
  in: {topic: "{{in}}", value: json, timestamp: at}
processors:
  above: {from: in, plugin: jq, config: {program: ".above = 1"}}
  by-user: {from: above, plugin: rekey, config: {key: user}}
  below: {from: by-user, repartition: true, plugin: jq, config: {program: ".below = 1"}}
  count: {from: below, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  seen: {from: below, topic: "{{seen}}", value: json}
  out: {from: count, topic: "{{out}}", value: json}
`

// windowed puts the repartition in time order.
var windowed = edit(counting, "{n: count}}", "{n: count}, window: {size: 1s}, emit: final}")

// edit makes replacements, each of which must find its text.
func edit(yaml string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(yaml, pairs[i]) {
			panic("no " + pairs[i] + " in " + yaml)
		}
		yaml = strings.ReplaceAll(yaml, pairs[i], pairs[i+1])
	}
	return yaml
}

func stamped(yaml string, version int) string {
	return edit(yaml, ".above = 1", fmt.Sprint(".above = ", version), ".below = 1", fmt.Sprint(".below = ", version))
}

type rig struct {
	*harness.Env
	t        testing.TB
	pipeline string
	// extra is more settings for every file.
	extra string

	mu    sync.Mutex
	sent  int
	began int64
}

func newRig(t testing.TB, yaml string, extraSettings ...string) *rig {
	r := &rig{Env: harness.New(t), t: t, began: time.Now().Add(-24 * time.Hour).Truncate(time.Hour).UnixMilli()}
	for _, setting := range extraSettings {
		r.extra += "  " + setting + "\n"
	}
	r.CreateTopics(partitions, "in", "seen", "out")
	r.write(yaml)
	return r
}

// write replaces the instances' own file.
func (r *rig) write(yaml string) { r.pipeline = r.Pipeline(settings + r.extra + yaml) }

func (r *rig) candidate(yaml string) string {
	return r.NamedPipeline("next.yaml", settings+r.extra+yaml)
}

type instance struct {
	*harness.Process
	*rig
	url string
}

func (r *rig) launch(name string, args ...string) *instance {
	address := harness.Loopback(harness.FreePorts(r.t, 1))
	return &instance{Process: r.Start(name, r.pipeline, append(args, "--set", "application.server="+address)...), rig: r, url: "http://" + address}
}

// start starts an instance with no probation, unless args set one.
func (r *rig) start(name string, args ...string) *instance {
	in := r.launch(name, append([]string{"--set", "plugins.probation.ms=0"}, args...)...)
	in.WaitForLog("Started")
	return in
}

type status struct {
	Deployment int64
	Ready      bool
	Tasks      []struct{ Standby bool }
}

func (in *instance) get(path string, result any) error {
	request, err := http.NewRequestWithContext(in.t.Context(), http.MethodGet, in.url+path, nil)
	harness.Check(in.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(result)
}

// awaitFleet returns once each of instances runs tasks.
func awaitFleet(instances ...*instance) {
	for _, in := range instances {
		harness.Eventually(in.t, func() error {
			var s status
			if err := in.get("/v1/status", &s); err != nil || !s.Ready || len(s.Tasks) == 0 {
				return fmt.Errorf("%s has %+v: %w", in.url, s, err)
			}
			return nil
		})
	}
}

func (in *instance) command(name string, args ...string) *harness.Process {
	cmd := harness.Command(in.t, in.Dir, append(append(strings.Fields(name), in.url), args...)...)
	cmd.Env = append(cmd.Env, "WASMSTREAMS_API_TOKEN="+token)
	return harness.StartCommand(in.t, cmd)
}

func (in *instance) deploy(yaml string, args ...string) *harness.Process {
	return in.command("deploy", append([]string{in.candidate(yaml)}, args...)...)
}

func (in *instance) expectHistory(want ...string) {
	in.t.Helper()
	harness.Eventually(in.t, func() error {
		var history struct {
			Versions []struct{ Origin, Outcome string }
		}
		harness.Check(in.t, in.get("/v1/deployments", &history))
		var got []string
		for _, v := range history.Versions {
			got = append(got, v.Origin+" "+v.Outcome)
		}
		if !reflect.DeepEqual(got, want) {
			return fmt.Errorf("the history is %q, want %q", got, want)
		}
		return nil
	})
}

type event struct {
	ID    int    `json:"id"`
	User  string `json:"user"`
	At    int64  `json:"at"`
	Above int    `json:"above,omitempty"`
	Below int    `json:"below,omitempty"`
}

// next makes events that are 10 ms apart, and go to the partitions in turn.
func (r *rig) next(count int) (records []*kgo.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; len(records) < count; r.sent++ {
		value, _ := json.Marshal(event{ID: r.sent, User: fmt.Sprint("u", r.sent%users), At: r.began + int64(r.sent)*10})
		records = append(records, &kgo.Record{Topic: r.Topic("in"), Partition: int32(r.sent % partitions), Value: value})
	}
	return records
}

func (r *rig) writer() *kgo.Client {
	return r.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
}

func (r *rig) send(count int) {
	harness.Check(r.t, r.writer().ProduceSync(r.t.Context(), r.next(count)...).FirstErr())
}

// load produces until stop is called.
func (r *rig) load(perTick int) (stop func()) {
	client := r.writer()
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error, 1)
	go func() {
		var err error
		for ; ctx.Err() == nil && err == nil; time.Sleep(10 * time.Millisecond) {
			err = client.ProduceSync(context.Background(), r.next(perTick)...).FirstErr()
		}
		done <- err
	}()
	return func() {
		cancel()
		harness.Check(r.t, <-done)
	}
}

func decode[T any](t testing.TB, record *kgo.Record) (value T) {
	harness.Check(t, json.Unmarshal(record.Value, &value))
	return value
}

// auditEvents requires each event once, with one version on both sides. It returns how many versions had events.
func (r *rig) auditEvents() int {
	r.t.Helper()
	ids, versions := map[int]bool{}, map[int]bool{}
	for _, record := range r.WaitForRecords("seen", r.sent) {
		e := decode[event](r.t, record)
		if ids[e.ID] || e.Above != e.Below {
			r.t.Fatalf("%+v came twice, or met two versions", e)
		}
		ids[e.ID], versions[e.Above] = true, true
	}
	return len(versions)
}

// auditCounts requires each user's counts to rise by one, up to the number of its events.
func (r *rig) auditCounts() {
	r.t.Helper()
	counts := map[string]int{}
	for _, record := range r.WaitForRecords("out", r.sent) {
		counts[string(record.Key)]++
		equal(r.t, decode[struct{ N int }](r.t, record).N, counts[string(record.Key)])
	}
}

// auditWindows closes the windows of stopped instances, and requires each once and whole.
func (r *rig) auditWindows() {
	r.t.Helper()
	r.Start("finisher", r.pipeline, "--finish").ExpectExit(0)
	want, got := map[string]int{}, map[string]int{}
	for id := range r.sent {
		want[fmt.Sprint("u", id%users, " ", r.began+int64(id/100)*1000)]++
	}
	r.Scan("out", func(record *kgo.Record) {
		result := decode[struct {
			N     int
			Start int64 `json:"window_start"`
		}](r.t, record)
		if name := fmt.Sprint(string(record.Key), " ", result.Start); got[name] == 0 {
			got[name] = result.N
		} else {
			r.t.Fatalf("the window %s came twice", name)
		}
	})
	equal(r.t, got, want)
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}
