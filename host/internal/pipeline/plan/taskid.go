package plan

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// TaskID names the task that runs one partition of a subtopology.
type TaskID struct {
	Subtopology int
	Partition   int32
}

// String gives Kafka Streams' form, SUBTOPOLOGY_PARTITION, as in 0_3.
func (id TaskID) String() string {
	return strconv.Itoa(id.Subtopology) + "_" + strconv.Itoa(int(id.Partition))
}

// Compare orders tasks by subtopology, then by partition.
func (id TaskID) Compare(other TaskID) int {
	return cmp.Or(cmp.Compare(id.Subtopology, other.Subtopology), cmp.Compare(id.Partition, other.Partition))
}

// MarshalText implements encoding.TextMarshaler.
func (id TaskID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *TaskID) UnmarshalText(text []byte) error {
	before, after, _ := strings.Cut(string(text), "_")
	subtopology, _ := strconv.ParseUint(before, 10, 31)
	partition, _ := strconv.ParseUint(after, 10, 31)
	parsed := TaskID{Subtopology: int(subtopology), Partition: int32(partition)}
	if parsed.String() != string(text) {
		return fmt.Errorf("invalid task id %q: expected SUBTOPOLOGY_PARTITION, as in 0_3", text)
	}
	*id = parsed
	return nil
}
