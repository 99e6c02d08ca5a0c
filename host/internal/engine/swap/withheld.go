package swap

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// keptWithheld bounds the full texts in memory. The published text says where the log has an older one.
const keptWithheld = keptVersions

type withheldError struct{ published, full string }

// publishable returns the text of err for the plugins topic, which must hold no data from records. If some text is left
// out, this instance keeps the full text in memory, and shows it in the history that it serves.
func (f *Fleet) publishable(err error) string {
	text, withheld := logging.WithoutData(err)
	if !withheld {
		return fmt.Sprintf("%.*s", maxReasonBytes, text)
	}
	// The time also makes the text unique, when one record fails twice.
	text = fmt.Sprintf("%.*s; the rest may quote data, and is in the log of instance %s at %s",
		maxReasonBytes/2, text, cmp.Or(f.endpoint(), f.cfg.Dir.ProcessID), time.Now().UTC().Format("2006-01-02T15:04:05.000Z"))
	f.update(func() {
		all := append(f.ledger.withheld, withheldError{text, fmt.Sprintf("%.*s", maxReasonBytes, err.Error())})
		f.ledger.withheld = all[max(0, len(all)-keptWithheld):]
	})
	return text
}

// inFull is the reverse of publishable, for an error of this instance.
func (l *ledger) inFull(text string) string {
	for _, e := range slices.Backward(l.withheld) {
		if e.published == text {
			return e.full
		}
	}
	return text
}
