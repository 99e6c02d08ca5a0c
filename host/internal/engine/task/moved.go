package task

import "encoding/json"

// KeptWhenMoved returns the part of a task's metadata that still holds after a tool has moved its
// offset, or nil: what its stores mean, and which letters it has replayed.
func KeptWhenMoved(metadata []byte) []byte {
	m, err := ParseMetadata(string(metadata))
	if err != nil || m.Plan == "" {
		return nil
	}
	// Maps of strings and numbers always have a JSON form.
	kept, _ := json.Marshal(Metadata{
		Version: metadataVersion, StreamTime: -1, Replays: m.Replays, Changelogs: m.Changelogs, Versions: m.Versions,
		Plan: m.Plan, Fingerprints: m.Fingerprints, Clocks: m.Clocks, Graces: m.timerShifts(),
	})
	return kept
}
