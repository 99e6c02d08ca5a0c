package topiclog

import (
	"cmp"
	"math"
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

// TimestampLimits returns how many milliseconds a record may be behind and ahead of the
// present in a topic with that configuration. math.MaxInt64 is no limit.
func TimestampLimits(configs map[string]string) (behind, ahead int64) {
	// Before Kafka 3.6, message.timestamp.difference.max.ms gave both limits. Until 4.0 it was their default.
	limit := func(name string) int64 {
		for _, name := range []string{name, "message.timestamp.difference.max.ms"} {
			if millis, err := strconv.ParseInt(configs[name], 10, 64); err == nil && millis >= 0 && millis < math.MaxInt64 {
				return millis
			}
		}
		return math.MaxInt64
	}
	return limit("message.timestamp.before.max.ms"), limit("message.timestamp.after.max.ms")
}
