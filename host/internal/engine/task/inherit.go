package task

import (
	"encoding/json"
	"maps"
)

// Inherit returns a task's metadata, with what is known of a store that the task takes over. The argument former is the
// metadata of the task that had this partition of changelog. The list siblings has former, and any tasks whose keys may
// have moved here from the store's other partitions. Each watermark is the lowest of theirs.
func Inherit(metadata, changelog string, former Metadata, siblings []Metadata) string {
	m, err := ParseMetadata(metadata)
	if err != nil {
		return metadata
	}
	m.Version = metadataVersion
	m.Versions, m.Fingerprints = with(m.Versions, changelog, former.Versions[changelog]), with(m.Fingerprints, changelog, former.Fingerprints[changelog])
	for store, topic := range former.Changelogs {
		if latest, found := former.Changes[store]; found && topic == changelog {
			m.Changelogs, m.Changes = with(m.Changelogs, store, changelog), with(m.Changes, store, latest)
		}
	}
	for name, clocks := range former.Clocks {
		least := int64(never)
		grace, hasGrace := former.Graces[name]
		for _, sibling := range siblings {
			if other, found := sibling.Graces[name]; found {
				grace.Floor = min(grace.Floor, other.Floor)
			}
			if watermark, found := sibling.Watermarks[name]; found && watermark >= 0 {
				least = min(least, watermark)
			}
		}
		if clocks.Changelog == changelog && hasGrace {
			m.Graces = with(m.Graces, name, grace)
		}
		if clocks.Changelog == changelog && least != never {
			m.Watermarks, m.Highest = with(m.Watermarks, name, least), with(m.Highest, name, max(former.Watermarks[name], former.Highest[name]))
		}
	}
	// Maps of strings and numbers always have a JSON form.
	text, _ := json.Marshal(m)
	return string(text)
}

func with[V any](entries map[string]V, key string, value V) map[string]V {
	entries = maps.Collect(maps.All(entries))
	entries[key] = value
	return entries
}

// followRenames returns m with Changes keyed by the stores' current names. A renamed store is found by its changelog.
func (t *StreamTask) followRenames(m Metadata) Metadata {
	changes := map[string]int64{}
	for _, store := range t.State.Stores {
		for name, latest := range m.Changes {
			if m.Changelogs[name] == store.Changelog.Topic {
				changes[store.ID.Name] = latest
			}
		}
	}
	m.Changes = changes
	return m
}
