package topiclog

import (
	"cmp"
	"fmt"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("%s[%d]", p.Topic, p.Number) }

// Compare orders partitions by topic and number.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Number, other.Number))
}

// ByTopic groups partition numbers by topic, which is the form that Kafka's requests take.
func ByTopic(partitions []Partition) map[string][]int32 {
	grouped := map[string][]int32{}
	for _, p := range partitions {
		grouped[p.Topic] = append(grouped[p.Topic], p.Number)
	}
	return grouped
}
