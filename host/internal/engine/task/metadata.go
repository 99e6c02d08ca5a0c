package task

import (
	"encoding/json"
	"fmt"
)

const metadataVersion = 1

// Metadata is what a task commits with each of its offsets, as JSON. See package commits.
type Metadata struct {
	Version    int   `json:"wasmstreams"`
	StreamTime int64 `json:"time"`
	// Watermarks is by node name.
	Watermarks map[string]int64 `json:"watermarks,omitempty"`
	// Ticks holds, by node name, when each of its stream schedules is next due.
	Ticks map[string][]int64 `json:"ticks,omitempty"`
	// Changelogs is by store name. It shows when a store has gone from the pipeline.
	Changelogs map[string]string `json:"changelogs,omitempty"`
	// Plugins holds the sequence number of each plugin that has been swapped.
	Plugins map[string]int64 `json:"plugins,omitempty"`
	// Cutovers holds those that the history of swaps may not have yet.
	Cutovers []Cutover `json:"cutovers,omitempty"`
}

// ParseMetadata reads the metadata of a commit. It is empty when a tool has moved the offset.
func ParseMetadata(text string) (Metadata, error) {
	m := Metadata{StreamTime: -1}
	if text == "" {
		return m, nil
	}
	// The version is read even when a newer format has given another field a new type.
	err := json.Unmarshal([]byte(text), &m)
	switch {
	case m.Version > metadataVersion:
		return Metadata{}, fmt.Errorf("its offset has metadata format %d, and this release reads format %d; run a newer wasmstreams", m.Version, metadataVersion)
	case err != nil || m.Version < 1:
		return Metadata{}, fmt.Errorf("its offset was not committed by wasmstreams (the metadata is %.40q)\n"+
			"  if Kafka Streams or another consumer uses this group, choose another application.id; to take the group over, run `wasmstreams reset`", text)
	}
	return m, nil
}

func (t *StreamTask) metadata() (string, error) {
	m := Metadata{Version: metadataVersion, StreamTime: t.streamTime, Watermarks: map[string]int64{}, Ticks: map[string][]int64{}, Changelogs: map[string]string{}}
	for _, n := range t.nodes {
		if n.clocks == nil {
			continue
		}
		if n.clocks.watermark >= 0 {
			m.Watermarks[n.Name] = n.clocks.watermark
		}
		if ticks := n.clocks.nextTicks(); ticks != nil {
			m.Ticks[n.Name] = ticks
		}
	}
	for _, store := range t.State.Stores {
		m.Changelogs[store.ID.Name] = store.Changelog.Topic
	}
	m.Plugins, m.Cutovers = t.sequences, t.cutovers
	text, err := json.Marshal(m)
	return string(text), err
}

func (t *StreamTask) resumeFrom(m Metadata) {
	t.streamTime = max(t.streamTime, m.StreamTime)
	if m.Plugins != nil {
		t.sequences, t.cutovers = m.Plugins, m.Cutovers
	}
	for _, n := range t.nodes {
		if watermark, found := m.Watermarks[n.Name]; found && n.clocks != nil {
			n.clocks.watermark = max(n.clocks.watermark, watermark)
			n.clocks.endAttempt(true)
		}
		if ticks, found := m.Ticks[n.Name]; found && n.clocks != nil {
			n.clocks.resumeTicks(ticks)
		}
	}
}
