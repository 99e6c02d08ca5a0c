package embedded

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

func TestEmptiedPartitionKeepsItsEnd(t *testing.T) {
	dir := t.TempDir()
	broker, err := Start(dir, 0, quiet)
	check(t, err)
	createTopics(t, broker.Address())
	client := connect(t, broker.Address())
	for range 3 {
		writeBoth(t, client, "deleted")
	}
	ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), "out")
	check(t, err)
	_, err = kadm.NewClient(client).DeleteRecords(t.Context(), ends.Offsets())
	check(t, err)
	crashed := crashImage(t, broker)
	check(t, broker.Close())

	for _, dir := range []string{dir, crashed} {
		address := start(t, dir).Address()
		client := connect(t, address)
		writeBoth(t, client, "next")
		ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), "out")
		check(t, err)
		if ends["out"][0].Offset != 4 {
			t.Errorf("the partition ends at %d, want 4", ends["out"][0].Offset)
		}
		expectCommitted(t, address, "next")
	}
}
