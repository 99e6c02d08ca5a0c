package swap

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

const (
	filesName   = "plugins.json"
	filesFormat = 1
)

// filesNote is kept in the state directory, to tell a revert from a straggler.
type filesNote struct {
	Format int `json:"format"`
	// Files holds the fingerprints that the instance last ran with, by plugin.
	Files map[string]string `json:"files"`
}

// lastFiles is empty for a new instance, and after a crash that cut the file short.
func (m *Manager) lastFiles() (map[string]string, error) {
	path := filepath.Join(m.cfg.Dir.Path, filesName)
	var note filesNote
	if text, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(text, &note)
	}
	if note.Format > filesFormat {
		return nil, fmt.Errorf("%s has format %d, and this release reads format %d\n  run a newer wasmstreams, or delete the file", path, note.Format, filesFormat)
	}
	return note.Files, nil
}

func (m *Manager) saveFiles() {
	if !m.shared() {
		return
	}
	note := filesNote{Format: filesFormat, Files: map[string]string{}}
	m.mu.Lock()
	for name, t := range m.plugins {
		note.Files[name] = t.file
	}
	m.mu.Unlock()
	text, _ := json.Marshal(note) // Strings always marshal.
	if err := os.WriteFile(filepath.Join(m.cfg.Dir.Path, filesName), text, 0o640); err != nil {
		m.cfg.Log.Warn("Noting the plugins' files failed, so a return to older files may not count as a deployment", "error", err)
	}
}
