package swap

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func TestOnlyTheLatestErrorsAreKeptInFull(t *testing.T) {
	f := newFleet(Config{Dir: &state.Dir{}})
	var published []string
	for i := range keptWithheld + 1 {
		published = append(published, f.publishable(logging.QuotingData(errors.New("a secret"), fmt.Sprint("failure ", i))))
	}
	for i, text := range published {
		want := "a secret"
		if i == 0 {
			want = text
		}
		if got := f.ledger.inFull(text); got != want || strings.Contains(text, "secret") {
			t.Fatalf("error %d is published as %q and shown as %q", i, text, got)
		}
	}
}
