//go:build ci

package swap_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestAHundredSwapsOnApacheKafkaWithAKill(t *testing.T) {
	if os.Getenv("WASMSTREAMS_TEST_BROKERS") == "" {
		t.Setenv("WASMSTREAMS_TEST_BROKERS", harness.StartKafka(t).Address)
	}
	r := newRig(t, 6, "  session.timeout.ms: 6000\n  heartbeat.interval.ms: 500\n"+counting)
	fleet := []*instance{r.start("a"), r.start("b"), r.start("c")}
	awaitFleet(t, fleet...)
	names := []string{"even", "odd_"}
	stamps := map[string]string{digest(stampModule): "file", digest(stamping(names[0])): names[0], digest(stamping(names[1])): names[1]}

	stop := r.load(20)
	for sequence := 1; sequence <= 100; sequence++ {
		module, via := stamping(names[sequence%2]), fleet[sequence%len(fleet)]
		if sequence != 40 && sequence != 70 {
			equal(t, via.put(module).Version, int64(sequence))
			continue
		}
		// The first victim dies as it hears of the swap, and the second just after its cut-over.
		victim := fleet[2]
		fleet[0].call("PUT", "/v1/plugins/stamp?wait=false", module, new(any))
		for logged := fmt.Sprintf("version=%d origin=swap", sequence); sequence == 70 && !strings.Contains(victim.Log(), logged) && !victim.Exited(); {
			time.Sleep(time.Millisecond)
		}
		victim.Kill()
		if sequence == 40 {
			fleet[2] = r.start("c")
		} else {
			// This one stays dead, so its tasks move.
			fleet = fleet[:2]
			awaitFleet(t, fleet...)
		}
	}
	stop()

	if used := fleet[0].audit(stamps); used < 80 {
		t.Errorf("only %d versions had records, which proves too little", used)
	}
	equal(t, len(fleet[1].history()), 101)
}
