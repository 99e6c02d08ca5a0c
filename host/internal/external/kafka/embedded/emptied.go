package embedded

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// endFile holds a partition's end offset from before its records were last
// deleted. kfake knows offsets only from records, so a partition that was
// emptied would start again at 0, below what its readers have committed.
const endFile = "end-offset"

func rememberEnds(cluster *kfake.Cluster, dir string) {
	cluster.ControlKey(int16(kmsg.DeleteRecords), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		for _, topic := range request.(*kmsg.DeleteRecordsRequest).Topics {
			for _, p := range topic.Partitions {
				info := cluster.PartitionInfo(topic.Topic, p.Partition)
				if info == nil || info.HighWatermark == 0 {
					continue
				}
				path := filepath.Join(dir, partitionsDir, fmt.Sprintf("%s-%d", url.PathEscape(topic.Topic), p.Partition), endFile)
				err := os.WriteFile(path+".new", strconv.AppendInt(nil, info.HighWatermark, 10), 0o640)
				if err == nil {
					err = os.Rename(path+".new", path)
				}
				if err != nil {
					return nil, err, true
				}
			}
		}
		return nil, nil, false
	})
}

// restoreEnds gives each emptied partition one marker, just before its end.
func restoreEnds(dir string) error {
	partitions, err := os.ReadDir(filepath.Join(dir, partitionsDir))
	for i := 0; err == nil && i < len(partitions); i++ {
		err = restoreEnd(filepath.Join(dir, partitionsDir, partitions[i].Name()))
	}
	return ignoreMissing(err)
}

func restoreEnd(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, endFile))
	if err != nil {
		return ignoreMissing(err)
	}
	end, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), segmentSuffix) && fileSize(dir, file.Name()) > 0 {
			return nil
		}
	}
	log := partitionLog{nextOffset: end - 1}
	return log.appendAbort(filepath.Join(dir, strconv.FormatInt(end-1, 10)), 0, 0)
}
