package app

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

func TestInternalTopicsThatWouldLoseRecordsAreRefused(t *testing.T) {
	const changelog, repartition, fit = "compact", "delete", "<nil>"
	for _, c := range []struct{ kind, policy, millis, bytes, want string }{
		{changelog, "compact", "1000", "1000", fit},
		{changelog, "compact,delete", "-1", "-1", fit},
		{changelog, "compact,delete", "-1", "1000", "would lose state"},
		{repartition, "delete", "-1", "-1", fit},
		{repartition, "delete", "604800000", "-1", "by age or size"},
		{repartition, "delete", "-1", "1000", "by age or size"},
		{repartition, "compact", "-1", "-1", "set it to delete"},
	} {
		spec := kafka.TopicSpec{Configs: map[string]string{"cleanup.policy": c.kind}}
		err := checkInternal(spec, topiclog.Topic{}, map[string]string{"cleanup.policy": c.policy, "retention.ms": c.millis, "retention.bytes": c.bytes})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
