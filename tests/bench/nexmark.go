package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const nexmarkFolder = "plugins/examples/nexmark"

// nexmarkKeys has the field that each stream's records have as their key.
var nexmarkKeys = map[string]string{"person": "id", "auction": "id", "bid": "bidder", "side": "key"}

// nexmarkRemarks says where Flink SQL cannot do as the pipeline does.
var nexmarkRemarks = map[string]string{
	"q5":  "Flink SQL has no rank that keeps ties, so it takes the best 10 of each window and joins them with the maximum.",
	"q7":  "Flink SQL has no rank that keeps ties, so it takes the best 50 and joins them with the maximum. It shuffles the bids, where the pipeline first ranks each bidder's in place.",
	"q12": "Flink goes by the time of arrival, since its windows on processing time give no results when the input ends.",
	"q13": "Flink SQL cannot look up in a Kafka topic, so it has a temporal join, which shuffles the bids.",
	"q18": "The pipeline relies on the topic's being partitioned by bidder. Flink SQL cannot be told so, and shuffles the bids.",
	"q20": "The pipeline's join keeps its records for a hundred years, and Flink's for good.",
}

// nexmarkEvents gives more to the queries that do little with each, or that read no bids, so that a job's start counts for little.
func nexmarkEvents(number int) int {
	switch number {
	case 3, 8:
		return 12_000_000
	case 0, 1, 2, 14, 21, 22:
		return 4_000_000
	}
	return 1_500_000
}

func nexmarkQueries() (all []workload) {
	for number := range 23 {
		// There is no pipeline for q10, which writes files.
		if number != 10 {
			all = append(all, nexmarkQuery(number))
		}
	}
	return all
}

func nexmarkQuery(number int) workload {
	name := fmt.Sprint("q", number)
	w := workload{name: name, title: name, shape: shape{records: nexmarkEvents(number)}, cacheMiB: 256, variants: []variant{builtIn("")}}
	// Flink writes no keys unless it updates its results, and then as JSON objects.
	w.equality.keyPart = func([]byte) []byte { return nil }
	switch number {
	case 4, 6:
		w.equality = equality{keepsLast: true, keyPart: func(key []byte) []byte {
			return bytes.TrimFunc(key, func(r rune) bool { return r < '0' || r > '9' })
		}}
	case 3, 9, 15, 16, 17, 18, 19:
		w.equality.keepsLast = true
	case 12:
		w.equality.bidsOnly = true
	}
	return w
}

func (w workload) isNexmark() bool { return w.inputs == nil }

func (b *bench) nexmarkRows() (all []measurement) {
	// Queries that share an input follow each other.
	for _, w := range slices.SortedStableFunc(slices.Values(nexmarkQueries()), func(a, b workload) int { return a.records - b.records }) {
		all = append(all, measurement{"nexmark/" + w.name, func(r *row) {
			w, judge := w.scaled(b.Scale), &referee{bench: b}
			for range b.Rounds {
				b.raceOurs(r, w, judge)
				if b.profiles == "" {
					b.racePeer(r, "flink", w, judge, b.bestTuning(flinkSweep))
				}
			}
		}})
	}
	return all
}

func (b *bench) flink(t tuning) *javaPeer {
	if b.flinkSession == nil || b.flinkSession.tuning != t {
		b.stopFlink()
		b.flinkSession = &javaPeer{bench: b, project: flinkProject, tuning: t, isLasting: true}
	}
	return b.flinkSession
}

func (b *bench) stopFlink() {
	if b.flinkSession != nil {
		b.flinkSession.kill()
		b.flinkSession = nil
	}
}

func (b *bench) nexmarkFile(w workload) string {
	return string(must(os.ReadFile(filepath.Join(b.root, nexmarkFolder, w.name+".yaml"))))
}

// setUpNexmark loads the streams that the query reads. Those are then the records that count.
func (b *bench) setUpNexmark(j *job) {
	events := strconv.Itoa(j.records)
	readsBids := strings.Contains(b.nexmarkFile(j.workload), "nexmark.bid")
	dir := b.build(fmt.Sprint("nexmark-", events, "-", readsBids), func(path string) {
		// At a higher rate, bids would share a millisecond, and the queries would have several right answers.
		b.command("go", "run", "./"+nexmarkFolder+"/generate", "-dir", path, "-events", events, "-rate", "1000", "-pause", "0")
		if !readsBids {
			// They would take gigabytes.
			check(os.Remove(filepath.Join(path, "bid.jsonl")))
		}
	})
	j.records = 0
	for stream, keyField := range nexmarkKeys {
		if !strings.Contains(b.nexmarkFile(j.workload), "nexmark."+stream) {
			continue
		}
		lines := must(os.ReadFile(filepath.Join(dir, stream+".jsonl")))
		count := bytes.Count(lines, []byte("\n"))
		j.topics[stream] = b.preload("nexmark-"+stream, partitions, count, func(yield func(*kgo.Record) bool) {
			for line := range bytes.Lines(lines) {
				if !yield(nexmarkRecord(bytes.TrimSpace(line), keyField)) {
					return
				}
			}
		})
		if stream != "side" {
			j.records += count
		}
	}
	j.peerSettings["bench.query"] = filepath.Join(b.root, "tests/bench/flink/queries", j.name+".sql")
	if j.name == "q4" || j.name == "q6" {
		j.peerSettings["bench.key.apart"] = "true"
	}
}

func nexmarkRecord(line []byte, keyField string) *kgo.Record {
	digits := func(field string) []byte {
		_, rest, _ := bytes.Cut(line, []byte(`"`+field+`":`))
		return rest[:max(bytes.IndexAny(rest, ",}"), 0)]
	}
	// The side input has no times, and is there before any bid.
	at := int64(firstEvent)
	if dateTime := digits("dateTime"); len(dateTime) > 0 {
		at = must(strconv.ParseInt(string(dateTime), 10, 64))
	}
	return &kgo.Record{Key: digits(keyField), Value: line, Timestamp: time.UnixMilli(at)}
}

// nexmarkPipeline is the example's file with the job's topics, which exist already.
func (b *bench) nexmarkPipeline(j *job) string {
	text := regexp.MustCompile(`(?m)^topics:\n(  .*\n)+`).ReplaceAllString(b.nexmarkFile(j.workload), "")
	names := []string{"topic: nexmark." + j.name, "topic: " + j.output}
	for stream, topic := range j.topics {
		names = append(names, "nexmark."+stream, topic)
	}
	return strings.NewReplacer(names...).Replace(text)
}
