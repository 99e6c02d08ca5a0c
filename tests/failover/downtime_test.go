package failover

import (
	"strings"
	"testing"
)

// Any downtime is longer than this changelog keeps its tombstones.
func TestALongDowntimeRebuildsOnlyAStoreThatIsBehind(t *testing.T) {
	under(t, allGuarantees, func(t *testing.T, guarantee string) {
		a := newApp(t, guarantee, 1)
		a.CreateTopic("counts-changelog", 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "1"})
		for i, run := range []struct {
			instance string
			rebuilds bool
		}{{"a", false}, {"a", false}, {"b", false}, {"a", true}} {
			process := a.start(run.instance)
			a.round(3)
			if process.Stop(); strings.Contains(process.Log(), "may have missed deletes") != run.rebuilds {
				t.Fatalf("run %d, expected to rebuild: %t\n%s", i, run.rebuilds, process.Log())
			}
		}
	})
}
