package safety

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestUnreadInputThatWasDeletedStops(t *testing.T) {
	a := newApp(t, 1, counting)
	a.send()
	a.drain()
	a.send()
	a.send()
	a.deleteRecords("in", 0, 2*keys)
	a.expectStop("has lost 20 offsets that were not yet read, 20 to 39", "accept.data.loss="+a.Topic("in"))
	// Nor does it pass for a first start once the offsets have expired as well.
	a.deleteGroup()
	a.expectStop("has lost 20 offsets")
	a.expectCounts(1)

	a.drain(a.accept("in"), "--set", "auto.offset.reset=latest")
	a.drain()
	a.expectCounts(2)
}

func TestInputThatWasReadMayBeDeleted(t *testing.T) {
	a := newApp(t, 1, counting)
	a.send()
	a.drain()
	a.send()
	a.deleteRecords("in", 0, keys)
	a.drain()
	a.expectCounts(2)
}

func TestARecreatedInputStops(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"stopped", "running", "killed"} {
		t.Run(when, func(t *testing.T) {
			a := newApp(t, 2, counting)
			a.send()
			process := a.Start("a", a.pipeline)
			a.awaitCounts(1)
			switch when {
			case "stopped":
				process.Stop()
			case "killed":
				process.Kill()
			}
			a.DeleteTopic("in")
			a.CreateTopics(2, "in")
			// More than the old offsets, so that those seem to be in range.
			a.send()
			a.send()
			if when == "running" {
				process.ExpectExit(1, "was deleted", "accept.data.loss="+a.Topic("in"))
			}
			a.expectStop("was deleted and created again", "accept.data.loss="+a.Topic("in"))
			a.expectCounts(1)

			a.drain(a.accept("in"))
			a.expectCounts(3)
		})
	}
}

func TestADeletedRepartitionStops(t *testing.T) {
	a := newApp(t, 2, countingBehindRepartition)
	a.send()
	a.drain()
	a.DeleteTopic("counts-repartition")
	a.expectStop(a.Topic("counts-repartition"), "was deleted and created again")
	a.send()
	a.drain(a.accept("counts-repartition"))
	a.expectCounts(2)
}

func TestResetStartsOverAfterALoss(t *testing.T) {
	a := newApp(t, 2, counting)
	a.send()
	a.send()
	a.drain()
	a.DeleteTopic("in")
	a.CreateTopics(2, "in")
	a.send()
	a.expectStop("wasmstreams reset")
	harness.Run(t, a.Dir, "reset", a.pipeline, "--yes").ExpectExit(0)
	// The reset was run elsewhere, so this instance still has its old copy.
	a.drain()
	a.awaitCounts(1)
}
