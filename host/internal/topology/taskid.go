package topology

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// String gives Kafka Streams' form, SUBTOPOLOGY_PARTITION, as in 0_3.
func (id TaskID) String() string {
	return strconv.Itoa(id.Subtopology) + "_" + strconv.Itoa(int(id.Partition))
}

// ParseTaskID is the inverse of TaskID.String.
func ParseTaskID(text string) (TaskID, error) {
	before, after, _ := strings.Cut(text, "_")
	subtopology, _ := strconv.ParseUint(before, 10, 31)
	partition, _ := strconv.ParseUint(after, 10, 31)
	id := TaskID{Subtopology: int(subtopology), Partition: int32(partition)}
	if id.String() != text {
		return TaskID{}, fmt.Errorf("invalid task id %q: expected SUBTOPOLOGY_PARTITION, as in 0_3", text)
	}
	return id, nil
}

// Compare orders tasks by subtopology, then by partition.
func (id TaskID) Compare(other TaskID) int {
	return cmp.Or(cmp.Compare(id.Subtopology, other.Subtopology), cmp.Compare(id.Partition, other.Partition))
}

// MarshalText implements encoding.TextMarshaler.
func (id TaskID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *TaskID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseTaskID(string(text))
	return err
}
