package stream

import (
	"maps"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// matchedTopic identifies a topic that a pattern has matched. A recreated topic has a different id.
type matchedTopic struct{ name, id string }

// sighting holds a topic's end offsets as this instance last saw them. Once the topic is deleted, no broker has them.
type sighting struct {
	// ends is keyed by partition number. Empty partitions are left out.
	ends map[int32]int64
	// at is when all its partitions were last looked at.
	at time.Time
}

type sightings struct {
	mu      sync.Mutex
	byTopic map[matchedTopic]sighting
}

// NoteEnds remembers the end offsets of the topics in extents that a pattern matches, for CheckDeletions.
func (e *Environment) NoteEnds(extents map[string]topiclog.Extent) {
	for name, extent := range extents {
		if !e.Plan.HasPattern(name) {
			continue
		}
		e.Topics.sightings.update(matchedTopic{name, extent.ID}, func(seen *sighting) {
			seen.at = e.Now()
			for number, bounds := range extent.Partitions {
				if bounds.End > bounds.Start {
					seen.ends[number] = max(seen.ends[number], bounds.End)
				}
			}
		})
	}
}

func (s *sightings) noteEnd(topic matchedTopic, number int32, end int64) {
	s.update(topic, func(seen *sighting) { seen.ends[number] = max(seen.ends[number], end) })
}

func (s *sightings) update(topic matchedTopic, change func(*sighting)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byTopic == nil {
		s.byTopic = map[matchedTopic]sighting{}
	}
	seen, found := s.byTopic[topic]
	if !found {
		seen.ends = map[int32]int64{}
	}
	change(&seen)
	s.byTopic[topic] = seen
}

func (s *sightings) all() map[matchedTopic]sighting {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make(map[matchedTopic]sighting, len(s.byTopic))
	for topic, seen := range s.byTopic {
		all[topic] = sighting{maps.Clone(seen.ends), seen.at}
	}
	return all
}

func (s *sightings) forget(topic matchedTopic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byTopic, topic)
}
