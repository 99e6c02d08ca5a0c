package commits

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Changelog describes what a changelog partition must hold for a commit's state to be restored completely.
type Changelog struct {
	TopicID string `json:"topic_id"`
	// The partition must begin no later than Start, and end no earlier than End.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Epoch counts the times that the application has continued after the partition lost records. Offsets may have been
	// reused since, so local copies from an earlier epoch must be rebuilt.
	Epoch int `json:"epoch,omitempty"`
	// Repairing is set while `wasmstreams repair` writes the partition.
	Repairing bool `json:"repairing,omitempty"`
	// Guessed means that these fields come only from a local copy of the store, which may predate a reset.
	Guessed bool `json:"-"`
}

// Origin is the state.Feed.Origin of a store that is filled from c.
func (c Changelog) Origin() string {
	if c.Epoch == 0 {
		return c.TopicID
	}
	return c.TopicID + "/" + strconv.Itoa(c.Epoch)
}

// Loss describes the records that c expects and partition p no longer has. It returns "" if none are missing. For a
// deleted topic, now is the zero Extent.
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

// After returns what to expect of partition p from now on. If p has lost records, that starts a new epoch.
func (c Changelog) After(p topiclog.Partition, now topiclog.Extent) Changelog {
	bounds := now.Partitions[p.Number]
	switch {
	case c.Loss(p, now) != "":
		return Changelog{TopicID: now.ID, Start: bounds.Start, End: bounds.End, Epoch: c.Epoch + 1}
	case c.TopicID != now.ID:
		return Changelog{TopicID: now.ID, Start: bounds.Start, End: bounds.End}
	case c.Start < bounds.Start:
		// The epoch stays, or a local copy from before an earlier loss would count as valid again.
		return Changelog{TopicID: now.ID, Start: bounds.Start, End: bounds.End, Epoch: c.Epoch}
	}
	c.Guessed = false
	return c
}

// Changelog returns what the commits expect of the changelog of a task's store, or the zero Changelog if no commit
// mentions it. It looks at the commits of all inputs, because the task's inputs may have changed.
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

// MayHaveHad reports whether the task may have used changelog, although this commit has no offsets for it.
func (r Record) MayHaveHad(changelog string) bool {
	return r.Source == RecordGone || r.Source == Version1 && r.Stores()[changelog] != ""
}

// guessChangelog estimates what a changelog must hold when no commit record says so. The start must be zero, since
// compaction never moves it, and a local copy of the store shows how far the partition once reached.
func guessChangelog(local *state.Store, p topiclog.Partition, now topiclog.Extent) Changelog {
	end := now.Partitions[p.Number].End
	if local.Origin() != "" && (local.Origin() == now.ID || end == 0) {
		return Changelog{TopicID: local.Origin(), End: max(end, local.Offset(p.Number)), Guessed: true}
	}
	// There is no local copy, or it was filled from another topic and so is left over from before a reset.
	return Changelog{TopicID: now.ID, End: end}
}

// Stores returns the names of the stores that the task had, by changelog.
func (r Record) Stores() map[string]string {
	stores := map[string]string{}
	// If the metadata lacks a store's name, as it may after a tool has moved the offset, use the changelog's name.
	for changelog := range r.Changelogs {
		stores[changelog] = changelog
	}
	for store, changelog := range r.Metadata().Changelogs {
		stores[changelog] = store
	}
	return stores
}

// Metadata returns the task's metadata. Unreadable metadata counts as empty here; the task reports the error when it
// starts.
func (r Record) Metadata() task.Metadata {
	metadata, _ := task.ParseMetadata(string(r.Task))
	return metadata
}

// InheritStoreMetadata handles a store that was last committed by a task which did not read input. It returns metadata, which
// belongs to input, with what that earlier task knew of the store added. version is the store's planned version.
func (r Records) InheritStoreMetadata(metadata string, input topiclog.Partition, inputs []topiclog.Partition, changelog topiclog.Partition, version int64) string {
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
	// Keys can have moved between partitions only if both the store's inputs and its version have changed.
	if !sharesInput && former.VersionOf(changelog.Topic) != version {
		for _, p := range holders {
			siblings = append(siblings, r[p].Metadata())
		}
	}
	return task.Inherit(metadata, changelog.Topic, former, siblings)
}
