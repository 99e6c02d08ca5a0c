package commits

import (
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Verdict says whether the last records of a deleted topic, which a pattern had matched, were processed. Each kind of
// verdict has a separate key, so that instances which disagree do not overwrite each other.
type Verdict string

const (
	// Processed means that every record which the instance knew of was processed and committed.
	Processed Verdict = "processed"
	// Lost means that some records were not processed. It overrides Processed.
	Lost Verdict = "lost"
	// LossAccepted says that the user has chosen to go on.
	LossAccepted Verdict = "accepted"
)

// verdictPrefix begins the key of a verdict. Topic names have no colons, so it cannot clash with a commit's key.
const verdictPrefix = "deleted:"

// Verdicts is the set of verdicts in the commits topic, by record key.
type Verdicts map[string]bool

// Has reports whether the topic with that id has the verdict.
func (v Verdicts) Has(topicID string, verdict Verdict) bool { return v[verdictKey(topicID, verdict)] }

func verdictKey(topicID string, verdict Verdict) string {
	return verdictPrefix + topicID + "/" + string(verdict)
}

// WriteVerdict sends a verdict and flushes the producer. now is in epoch milliseconds.
func (l Log) WriteVerdict(producer topiclog.Producer, topic, topicID string, verdict Verdict, now int64) error {
	producer.Send(&topiclog.Output{Topic: l.Topic, Key: []byte(verdictKey(topicID, verdict)), Value: []byte(topic), Timestamp: now})
	return producer.Flush()
}
