package task

import (
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	maxBatchRecords = 256
	maxBatchBytes   = 128 << 10
	// batchTime is the target time for a batch. It is far below any time limit, since those are meant for one record.
	batchTime = 5 * time.Millisecond
)

// pacer chooses how many records to try at once. A failure in a batch only
// makes a record a suspect, which is then tried alone. That is why batch size
// changes no result, and why limits for one record can be applied to a call.
type pacer struct {
	size int
	// suspect is the suspect's position among the next records, counted from 1, or 0 if there is no suspect.
	suspect int
	// trappedOnce says that the suspect has already failed once in a way other than a reported error, such as a trap.
	trappedOnce bool
	// slot is where the suspect failed.
	slot *plan.Slot
}

func (p *pacer) limit() int {
	if p.suspect > 0 {
		return max(1, min(p.size, p.suspect-1))
	}
	return max(1, p.size)
}

// prepare renews the plugin instance before a suspect's last try. The records that have run since the suspect's first
// try may have exhausted or corrupted this instance, just as they may have the previous one.
func (p *pacer) prepare(plugins plugin.Set) {
	if p.suspect == 1 && p.trappedOnce {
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

// failed notes a failure among count records, and reports whether it is final, and so goes to a handler. A
// trap or a timeout must happen twice, since earlier records may have exhausted the instance, or the
// process may have been paused.
func (p *pacer) failed(f *Failure, count int) bool {
	if count == 1 && (f.Kind == plugin.KindError || p.suspect == 1 && p.trappedOnce) {
		p.suspect = 0
		return true
	}
	p.suspect, p.trappedOnce, p.size = int(f.Input)+1, f.Kind != plugin.KindError, count/2
	p.slot = f.Slot
	return false
}

// shorten makes the next try no longer than count.
func (p *pacer) shorten(count int) { p.size = count }
