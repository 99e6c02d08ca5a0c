package task

import (
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	maxBatchRecords = 256
	maxBatchBytes   = 128 << 10
	// batchTime keeps batches far below any time limit, which is for one record.
	batchTime = 5 * time.Millisecond
)

// pacer chooses how many records to try at once. A failure in a batch only
// makes a record a suspect, which is then tried alone. That is why batch size
// changes no result, and why limits for one record can be applied to a call.
type pacer struct {
	size int
	// suspect is the place of the suspect among the next records, from 1; or 0.
	suspect int
	// struck says that the suspect has already cost an instance once.
	struck bool
	// slot is where the suspect failed.
	slot *plan.Slot
}

func (p *pacer) limit() int {
	if p.suspect > 0 {
		return max(1, min(p.size, p.suspect-1))
	}
	return max(1, p.size)
}

// prepare gives a suspect its last try on a new instance. The records that ran
// since its first may have spent or broken that one as they did the one before.
func (p *pacer) prepare(plugins plugin.Set) {
	if p.suspect == 1 && p.struck {
		plugins[p.slot.ID].Renew()
	}
}

func (p *pacer) succeeded(count int, busy time.Duration) {
	p.passed(count)
	if busy > 2*batchTime {
		p.size = count / 2
	} else if busy < batchTime {
		p.size = min(maxBatchRecords, max(p.size, 2*count))
	}
}

// passed notes that count records are done with.
func (p *pacer) passed(count int) { p.suspect = max(0, p.suspect-count) }

// failed reports whether a failure among count records stands. A trap or a
// timeout must recur first: the instance may have been spent, or the process frozen.
func (p *pacer) failed(f *Failure, count int) bool {
	if count == 1 && (f.Kind == plugin.KindError || p.suspect == 1 && p.struck) {
		p.suspect = 0
		return true
	}
	p.suspect, p.struck, p.size = int(f.Input)+1, f.Kind != plugin.KindError, count/2
	p.slot = f.Slot
	return false
}

// shorten makes the next try no longer than count.
func (p *pacer) shorten(count int) { p.size = count }
