package swap

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

const (
	filesName   = "plugins.json"
	filesFormat = 1
)

// filesNote is kept in the state directory, to tell a return to older files from a mere restart.
type filesNote struct {
	Format int `json:"format"`
	// Files holds the digest of the files that the instance last ran with, under the key task.PipelineName.
	Files map[string]string `json:"files"`
}

// lastFiles returns the digest of the files that the instance last ran with. The digest is empty for a new instance,
// and after a crash that truncated the note.
func (f *Fleet) lastFiles() (digest string, err error) {
	path := filepath.Join(f.cfg.Dir.Path, filesName)
	var note filesNote
	if text, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(text, &note)
	}
	if note.Format > filesFormat {
		return "", fmt.Errorf("%s has format %d, and this release reads format %d\n  run a newer wasmstreams, or delete the file", path, note.Format, filesFormat)
	}
	return note.Files[task.PipelineName], nil
}

func (f *Fleet) saveFiles() {
	if !f.shared() {
		return
	}
	note := filesNote{Format: filesFormat, Files: map[string]string{}}
	f.mu.Lock()
	note.Files[task.PipelineName] = f.own.bundle.digest()
	f.mu.Unlock()
	text, _ := json.Marshal(note) // Strings always marshal.
	if err := os.WriteFile(filepath.Join(f.cfg.Dir.Path, filesName), text, 0o640); err != nil {
		f.cfg.Log.Warn("Noting the instance's files failed, so its next start may deploy them again", "error", err)
	}
}
