package commits

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Changelog is what a partition of a changelog must hold for a commit's state to be whole.
type Changelog struct {
	TopicID string `json:"topic_id"`
	// The partition must begin no later than Start, and end no earlier than End.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Epoch counts the times that the partition went on after a loss. Its offsets
	// may then have been used again, so copies from an earlier epoch must be rebuilt.
	Epoch int `json:"epoch,omitempty"`
	// Repairing is set while `wasmstreams repair` writes the partition.
	Repairing bool `json:"repairing,omitempty"`
	// Guessed says that all this is known from a local copy alone, which may be from before a reset.
	Guessed bool `json:"-"`
}

// Origin is the state.Feed.Origin of a store that is filled from c.
func (c Changelog) Origin() string {
	if c.Epoch == 0 {
		return c.TopicID
	}
	return c.TopicID + "/" + strconv.Itoa(c.Epoch)
}

// Loss says what partition p lacks of c, or is empty. A topic that is gone has the zero extent.
func (c Changelog) Loss(p topiclog.Partition, now topiclog.Extent) string {
	bounds := now.Partitions[p.Number]
	switch {
	case c.Repairing:
		return "is half written, since `wasmstreams repair` was interrupted"
	case c.End <= c.Start:
		return ""
	case now.ID == "":
		return fmt.Sprintf("was deleted, with all %d of its offsets", c.End-c.Start)
	case now.ID != c.TopicID:
		return fmt.Sprintf("was deleted, with all %d of its offsets, and created again", c.End-c.Start)
	case bounds.Start > c.Start:
		return fmt.Sprintf("has lost its first %d offsets, of %d", bounds.Start-c.Start, bounds.End-c.Start)
	case bounds.End < c.End:
		return fmt.Sprintf("has lost its last %d offsets, of %d", c.End-bounds.End, c.End-c.Start)
	}
	return ""
}

// After returns what to expect of partition p from here on, whatever it has lost.
func (c Changelog) After(p topiclog.Partition, now topiclog.Extent) Changelog {
	bounds := now.Partitions[p.Number]
	switch {
	case c.Loss(p, now) != "":
		return Changelog{TopicID: now.ID, Start: bounds.Start, End: bounds.End, Epoch: c.Epoch + 1}
	case c.TopicID != now.ID || c.Start < bounds.Start:
		return Changelog{TopicID: now.ID, Start: bounds.Start, End: bounds.End}
	}
	c.Guessed = false
	return c
}

// Changelog returns what the commits expect of the changelog of a task's store, or the zero
// Changelog if they do not know it. The task may have had other inputs than it has now.
func (r Records) Changelog(inputs []topiclog.Partition, store *task.LoggedStore, now topiclog.Extent) Changelog {
	var expected Changelog
	newest := int64(-1)
	for p, record := range r {
		if c, found := record.Changelogs[store.Changelog.Topic]; found && p.Number == store.Changelog.Number && record.position > newest {
			expected, newest = c, record.position
		}
	}
	for _, input := range inputs {
		if newest < 0 && r[input].MayHaveHad(store.Changelog.Topic) {
			return guessChangelog(store.Store, store.Changelog, now)
		}
	}
	return expected
}

// MayHaveHad reports whether the task may have had that changelog, while the commit says nothing of its extent.
func (r Record) MayHaveHad(changelog string) bool {
	return r.Source == RecordGone || r.Source == Version1 && r.Stores()[changelog] != ""
}

// guessChangelog stands in for what no record says. Compaction never moves
// a partition's start, and a local copy shows how far the partition once reached.
func guessChangelog(local *state.Store, p topiclog.Partition, now topiclog.Extent) Changelog {
	end := now.Partitions[p.Number].End
	if local.Origin() != "" && (local.Origin() == now.ID || end == 0) {
		return Changelog{TopicID: local.Origin(), End: max(end, local.Offset(p.Number)), Guessed: true}
	}
	// A copy of another topic is left over from before a reset.
	return Changelog{TopicID: now.ID, End: end}
}

// Stores returns the names of the stores that the task had, by changelog.
func (r Record) Stores() map[string]string {
	stores := map[string]string{}
	// A tool that moves an offset leaves no names.
	for changelog := range r.Changelogs {
		stores[changelog] = changelog
	}
	for store, changelog := range r.Metadata().Changelogs {
		stores[changelog] = store
	}
	return stores
}

// Metadata is that of the task. One that cannot be read counts as empty, and the task reports it when it starts.
func (r Record) Metadata() task.Metadata {
	metadata, _ := task.ParseMetadata(string(r.Task))
	return metadata
}

// Bequeath adds to the metadata of one of a task's inputs what it must know of a store that was last
// committed without that input. Version is the one that the store is to have.
func (r Records) Bequeath(metadata string, input topiclog.Partition, inputs []topiclog.Partition, changelog topiclog.Partition, version int64) string {
	holders := map[int32]topiclog.Partition{}
	for p, record := range r {
		if _, held := record.Changelogs[changelog.Topic]; !held {
			continue
		}
		if newest, found := holders[p.Number]; !found || r[newest].Compare(record) < 0 {
			holders[p.Number] = p
		}
	}
	holder, found := holders[changelog.Number]
	if !found {
		return metadata
	}
	former := r[holder].Metadata()
	wasRead := func(p topiclog.Partition) bool {
		_, held := r[p].Changelogs[changelog.Topic]
		return held && r[p].Metadata().Plan == former.Plan
	}
	sharesInput := slices.ContainsFunc(inputs, wasRead)
	if wasRead(input) || sharesInput && metadata == "" {
		return metadata
	}
	siblings := []task.Metadata{former}
	// Only then can keys have moved between partitions.
	if !sharesInput && former.VersionOf(changelog.Topic) != version {
		for _, p := range holders {
			siblings = append(siblings, r[p].Metadata())
		}
	}
	return task.Inherit(metadata, changelog.Topic, former, siblings)
}
