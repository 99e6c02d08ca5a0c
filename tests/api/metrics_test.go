package api

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// metrics returns our samples by name and labels, without the prefix.
func (in *instance) metrics() map[string]float64 {
	in.t.Helper()
	text := in.expect("/metrics", 200).body + "\n"
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		in.t.Fatalf("lint: %v, %v", problems, err)
	}
	samples := map[string]float64{}
	for line := range strings.Lines(text) {
		if sample, ours := strings.CutPrefix(strings.TrimSpace(line), "wasmstreams_"); ours {
			space := strings.LastIndexByte(sample, ' ')
			samples[sample[:space]], err = strconv.ParseFloat(sample[space+1:], 64)
			harness.Check(in.t, err)
		}
	}
	return samples
}

func (in *instance) awaitMetrics(want map[string]float64) (got map[string]float64) {
	in.t.Helper()
	harness.Eventually(in.t, func() error {
		got = in.metrics()
		for name, value := range want {
			if actual, found := got[name]; !found || actual != value {
				return fmt.Errorf("%s is %v (found: %v), want %v", name, actual, found, value)
			}
		}
		return nil
	})
	return got
}

func digestOf(t *testing.T, builtin string) string {
	t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256([]byte(harness.ReadFile(t, harness.Builtin(builtin)))))
}

func TestMetricsCountTheRecordsSent(t *testing.T) {
	t.Parallel()
	const good, malformed, keyless, late = 1000, 7, 5, 3
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	now := time.Now()
	var records []*kgo.Record
	for i := range good {
		records = append(records, at(now.Add(-10*time.Minute), fmt.Sprintf(`{"id":"k%d"}`, i%10)))
	}
	records = slices.Concat(records,
		slices.Repeat([]*kgo.Record{at(now, `<script>`)}, malformed),
		slices.Repeat([]*kgo.Record{at(now, `{}`)}, keyless),
		slices.Repeat([]*kgo.Record{at(now.Add(-2*time.Hour), `{"id":"k0"}`)}, late))
	for i, record := range records {
		records[i] = new(*record)
	}
	env.Produce("in", records...)
	pipeline := env.Pipeline(windowPipeline + "settings:\n  commit.interval.ms: 50\n")
	in := start(t, env, "a", pipeline)

	const sent = good + malformed + keyless + late
	got := in.awaitMetrics(map[string]float64{
		`records_in_total{node="source:in"}`:                                                                  sent,
		`records_dead_lettered_total{node="source:in"}`:                                                       malformed,
		`records_skipped_total{node="processor:checked"}`:                                                     keyless,
		`records_in_total{node="processor:counts"}`:                                                           good + late,
		`records_late_total{node="processor:counts"}`:                                                         late,
		`records_dead_lettered_total{node="processor:counts"}`:                                                late,
		`watermark_timestamp_seconds{node="processor:counts",task="1_0"}`:                                     float64(now.Add(-10*time.Minute).UnixMilli()) / 1000,
		`watermark_held_back_info{node="processor:counts",partition="` + env.Topic("in") + `[0]",task="1_0"}`: 1,
		`records_out_total{node="sink:out"}`:                                                                  good,
		`end_to_end_latency_seconds_count{node="source:in"}`:                                                  good + late,
		`end_to_end_latency_seconds_bucket{node="source:in",le="300"}`:                                        0,
		`end_to_end_latency_seconds_bucket{node="source:in",le="86400"}`:                                      good + late,
		`plugin_errors_total{plugin="json"}`:                                                                  malformed,
		`plugin_errors_total{plugin="rekey"}`:                                                                 keyless,
		`plugin_info{plugin="rekey",sha256="` + digestOf(t, "rekey") + `"}`:                                   1,
		`lag_offsets{partition="0",topic="` + env.Topic("in") + `"}`:                                          0,
		`tasks{role="active",state="running"}`:                                                                2,
		`tasks_created_total`:                                                                                 2,
		`tasks_closed_total`:                                                                                  0,
		`aborts_total`:                                                                                        0,
		`group_state{state="Stable"}`:                                                                         1,
		`group_members`:                                                                                       1,
		`ready`:                                                                                               1,
	})
	equal(t, "records written", len(env.WaitForRecords("out", good)), good)
	equal(t, "dead letters written", len(env.WaitForRecords("dead-letters", malformed+late)), malformed+late)
	for _, name := range []string{
		`plugin_calls_total{plugin="json"}`, `plugin_time_seconds_total{plugin="json"}`, `plugin_memory_bytes{plugin="json"}`,
		"commits_total", "commit_latency_seconds_count", "group_generation", "cache_hits_total", "cache_bytes", "store_size_bytes",
	} {
		harness.Eventually(t, func() error {
			if in.metrics()[name] <= 0 {
				return fmt.Errorf("%s is not above 0", name)
			}
			return nil
		})
	}
	manual := harness.ReadFile(t, harness.Root(), "docs", "monitoring.md")
	for sample := range got {
		name, _, _ := strings.Cut(sample, "{")
		if name = histogramPart.ReplaceAllString(name, ""); !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("monitoring.md lacks the metric %s", name)
		}
	}

	failures := decode[struct {
		Failures []struct{ Value, Outcome string }
	}](t, in.expect("/v1/failures?fleet=true", 200).body).Failures
	equal(t, "failures", len(failures), malformed+keyless)
	equal(t, "the newest and the oldest", fmt.Sprint(failures[0], failures[len(failures)-1]), "{{} skipped} {<script> dead_lettered}")

	in.Stop()
	restored := float64(len(env.WaitForRecords("counts-changelog", 1)))
	start(t, env, "b", pipeline).awaitMetrics(map[string]float64{
		"restored_records_total": restored, `restore_remaining_offsets{role="active",task="1_0"}`: 0, "ready": 1,
	})
}

var histogramPart = regexp.MustCompile(`_(bucket|sum|count)$`)
