package embedded

import (
	"math"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// limitFetchesByPartition moves a fetch's limit from the whole answer to each partition.
// When kfake reaches the limit of the whole, it leaves out the aborted transactions of
// the partition that it is at, so a read_committed reader takes their records for committed.
func limitFetchesByPartition(cluster *kfake.Cluster) {
	cluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		fetch := request.(*kmsg.FetchRequest)
		for _, topic := range fetch.Topics {
			for i := range topic.Partitions {
				topic.Partitions[i].PartitionMaxBytes = min(topic.Partitions[i].PartitionMaxBytes, fetch.MaxBytes)
			}
		}
		fetch.MaxBytes = math.MaxInt32
		return nil, nil, false
	})
}
