package swap

import (
	"cmp"
	"fmt"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// publishable returns the text of err for the plugins topic, which must hold no data from records. If some text is left
// out, this instance keeps the full text in memory, and shows it in the history that it serves.
func (f *Fleet) publishable(err error) string {
	text, withheld := logging.WithoutData(err)
	if !withheld {
		return fmt.Sprintf("%.*s", maxReasonBytes, text)
	}
	// The time also makes the text unique as a key of withheld, when one record fails twice.
	text = fmt.Sprintf("%.*s; the rest may quote data, and is in the log of instance %s at %s",
		maxReasonBytes/2, text, cmp.Or(f.endpoint(), f.cfg.Dir.ProcessID), time.Now().UTC().Format("2006-01-02T15:04:05.000Z"))
	f.update(func() { f.ledger.withheld[text] = fmt.Sprintf("%.*s", maxReasonBytes, err.Error()) })
	return text
}

// inFull is the reverse of publishable, for an error of this instance.
func (l *ledger) inFull(text string) string { return cmp.Or(l.withheld[text], text) }
