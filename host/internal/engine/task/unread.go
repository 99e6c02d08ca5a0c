package task

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

// Unprocessed returns a test for the records of a repartition from its committed offset on.
// It is false of those that hold no data, and of those that the commit counts as processed.
func (input InputMetadata) Unprocessed() (func(*kgo.Record) bool, error) {
	done, err := progress.ParseProcessed(input.Processed, input.Offset)
	return func(record *kgo.Record) bool {
		if _, isNotice := parseNotice(record); isNotice || isReports(record) {
			return false
		}
		stamp, stamped := stampOf(record)
		return !done.Has(stamp, stamped, record.Offset)
	}, err
}
