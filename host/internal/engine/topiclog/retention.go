package topiclog

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Expires reports whether a topic with that configuration deletes records by age or size.
func Expires(configs map[string]string) bool {
	return strings.Contains(configs["cleanup.policy"], "delete") && (configs["retention.ms"] != "-1" || cmp.Or(configs["retention.bytes"], "-1") != "-1")
}

// TombstoneRetention is how long a topic with that configuration keeps a
// tombstone, or zero when it is not compacted.
func TombstoneRetention(configs map[string]string) time.Duration {
	if !strings.Contains(configs["cleanup.policy"], "compact") {
		return 0
	}
	millis, err := strconv.ParseInt(configs["delete.retention.ms"], 10, 64)
	if err != nil {
		return 24 * time.Hour
	}
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(max(millis, 1), century.Milliseconds())) * time.Millisecond
}
