package task

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

// Unprocessed returns a function that says whether a repartition's record, at or after the committed offset, is still
// to be processed. Notices and reports are not, and nor are records that the commit counts as processed.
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
