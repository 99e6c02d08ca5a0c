package swap

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
)

func (f *Fleet) ownFiles() *config.Config {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.own.config
}

func (f *Fleet) pipelineFile() string { return filepath.Base(f.ownFiles().Path) }

// scriptFile is the path of a plugin's script from the pipeline's folder, or name if the instance has no such file.
func (f *Fleet) scriptFile(pluginName, name string) string {
	own := f.ownFiles()
	if entry := toolchain.ScriptEntry(own.Plugins[pluginName].Source); entry != "" {
		if path, err := filepath.Rel(filepath.Dir(own.Path), entry); err == nil {
			return filepath.ToSlash(path)
		}
	}
	return name
}

// Patch returns a unified diff that puts the edit into the instance's files.
func (e *Edit) Patch() (string, error) {
	own := e.m.ownFiles()
	if e.old.Language != jq {
		before := e.old.Text
		if entry := toolchain.ScriptEntry(own.Plugins[e.Plugin].Source); entry != "" {
			text, err := os.ReadFile(entry)
			if err != nil {
				return "", err
			}
			before = string(text)
		}
		return udiff.Unified("a/"+e.old.File, "b/"+e.old.File, before, e.text), nil
	}

	before, err := os.ReadFile(own.Path)
	if err != nil {
		return "", err
	}
	after := before
	// Changing any of the plugin's configs in the file discards all its swaps, so the patch includes earlier edits too.
	for holder, path := range e.programPaths() {
		if program := e.code.program(holder); holder == e.Candidate.Node || program != e.t.originalCode.program(holder) {
			if after, err = yamlfile.Replace(after, path, program); err != nil {
				return "", fmt.Errorf("the program of %q in %s %w; put it there by hand", path[1], e.old.File, err)
			}
		}
	}
	// The lines around a program may hold secrets.
	return bareDiff(e.old.File, string(before), string(after)), nil
}

// programPaths returns the YAML path of the program in each of the plugin's configs, by Node.ID. The key "" is for the
// config under plugins.
func (e *Edit) programPaths() map[string][]string {
	paths := map[string][]string{"": {"plugins", e.Plugin, "config", config.ProgramField}}
	for _, slot := range e.m.Plan.Slots {
		if node := slot.Node; slot.Plugin.Name == e.Plugin && slot == node.Processor {
			section := "processors"
			if node.Global {
				section = "globals"
			}
			paths[node.ID] = []string{section, node.Name, "config", config.ProgramField}
		}
	}
	return paths
}

// bareDiff returns a unified diff with no lines of context. It formats the diff itself, because without context udiff
// numbers an empty range in a way that the patch command refuses.
func bareDiff(file, before, after string) string {
	if before == after {
		return ""
	}
	diff, growth := fmt.Sprintf("--- a/%s\n+++ b/%[1]s\n", file), 0
	for _, edit := range udiff.Lines(before, after) {
		above := strings.Count(before[:edit.Start], "\n")
		removed, removedCount := markLines("-", before[edit.Start:edit.End])
		added, addedCount := markLines("+", edit.New)
		diff += fmt.Sprintf("@@ -%s +%s @@\n%s%s", lineRange(above, removedCount), lineRange(above+growth, addedCount), removed, added)
		growth += addedCount - removedCount
	}
	return diff
}

func markLines(mark, text string) (marked string, count int) {
	for line := range strings.Lines(text) {
		marked, count = marked+mark+line, count+1
		if !strings.HasSuffix(line, "\n") {
			marked += "\n\\ No newline at end of file\n"
		}
	}
	return marked, count
}

// lineRange formats the range of a hunk with count lines, which has above lines before it. An empty range is numbered
// by the line before it.
func lineRange(above, count int) string {
	return fmt.Sprintf("%d,%d", above+min(count, 1), count)
}
