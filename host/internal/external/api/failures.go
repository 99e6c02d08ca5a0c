package api

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/jsonlines"
)

const maxFailures = 100

type failure struct {
	Time     time.Time `json:"time"`
	Endpoint string    `json:"endpoint"`
	Node     string    `json:"node"`
	Plugin   string    `json:"plugin,omitempty"`
	Stage    string    `json:"stage"`
	Error    string    `json:"error"`
	Stack    []string  `json:"stack,omitempty"`
	Outcome  string    `json:"outcome"`
	// Topic is empty for a timer.
	Topic     string          `json:"topic"`
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Key       json.RawMessage `json:"key"`
	Value     json.RawMessage `json:"value"`
}

type failureList struct {
	Failures []failure `json:"failures"`
}

func outcomeOf(verdict abi.Status) string {
	switch verdict {
	case abi.StatusSkip:
		return "skipped"
	case abi.StatusDeadLetter:
		return "dead_lettered"
	}
	return "stopped"
}

func (s *Server) getFailures(w http.ResponseWriter, r *http.Request) error {
	p := readParameters(r, "fleet")
	fleet := p.flag("fleet")
	if p.err != nil {
		return p.err
	}
	failures := []failure{}
	for _, f := range slices.Backward(s.cfg.Stats.RecentFailures()) {
		failures = append(failures, failure{
			Time: time.UnixMilli(f.WallTime), Endpoint: s.endpoint, Node: f.Node.ID, Plugin: f.Plugin(), Stage: string(f.Stage),
			Error: f.Message, Stack: f.Stack, Outcome: outcomeOf(f.Verdict),
			Topic: f.Topic, Partition: f.Partition, Offset: f.Offset, Key: jsonlines.BytesToJSON(f.Key), Value: jsonlines.BytesToJSON(f.Value),
		})
	}
	if fleet {
		// /v1/fleet says which instances do not answer.
		for _, report := range askOthers[failureList](r.Context(), s, "/v1/failures") {
			failures = append(failures, report.body.Failures...)
		}
		slices.SortStableFunc(failures, func(a, b failure) int { return b.Time.Compare(a.Time) })
	}
	return writeJSON(w, http.StatusOK, failureList{failures[:min(len(failures), maxFailures)]})
}
