//go:build ci

package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// plantedBugs are edits to the engine's source, each of which some seed must catch.
var plantedBugs = []struct{ name, scenario, file, right, wrong string }{
	{
		"a new owner does not wait for pending offsets", "counting", "stream/opening.go",
		"env.commits().Read(ctx, true, owned)", "env.commits().Read(ctx, false, owned)",
	},
	{
		"a restore ends at the last stable offset", "counting", "stream/opening.go",
		"ExistingExtents(ctx, topiclog.HighWatermark,", "ExistingExtents(ctx, topiclog.LastStable,",
	},
	{
		"a failed commit leaves its changes in the stores", "counting", "stream/recovery.go",
		"old.State.Rollback()", "",
	},
	{
		"a commit goes on when the group refuses its offsets", "counting", "stream/commit.go",
		"!errors.Is(err, topiclog.ErrStaleGeneration) {\n\t\t\treturn err", "true {\n\t\t\treturn map[bool]error{false: err}[errors.Is(err, topiclog.ErrStaleGeneration)]",
	},
	{
		"a transaction of unknown outcome counts as committed", "counting", "stream/commit.go",
		"AdvanceToMarker, p.EndTransaction()", "AdvanceToMarker, func(error) error { return nil }(p.EndTransaction())",
	},
	{
		"changelogs overtake outputs, at least once", "counting", "stream/commit.go",
		"if p.transactional {\n\t\treturn nil", "if true {\n\t\treturn nil",
	},
	{
		"a task starts before its plugin's version has come", "counting", "stream/opening.go",
		"err = next.awaitVersions(ctx, env.Swaps)", "",
	},
	{
		"a new owner forgets which waiting records were processed", "time", "progress/merger.go",
		"record.Offset >= s.done", "true",
	},
	{
		"a quiet sender is passed over on an old proof", "time", "progress/progress.go",
		"deadline <= g.quietAt)", "g.quietAt != Never)",
	},
	{
		"open windows hold nothing back", "time", "task/reports.go",
		"Hold: n.hold.until}", "Hold: never}",
	},
	{
		"a row's old keys are forgotten", "tables", "task/outlet.go",
		"SetNote(o.key, after)", "SetNote(o.key, nil)",
	},
	{
		"senders give no notice of a deployment", "change", "stream/deploy.go",
		"if liveAt == 0 {", "if true {",
	},
	{
		"a sender works on under a hold", "change", "task/rollout.go",
		"m.Held.Stopped = t.stopped", "t.stopped, t.holding, t.queues[0].held = false, false, false",
	},
	{
		"a barrier takes a repartition for empty", "change", "change/barrier.go",
		"readers, false); s.unread != nil", "readers[:0], false); s.unread != nil",
	},
	{
		"a migration is applied twice", "change", "task/migration.go",
		"err := f.Convert(entries)", "err := errors.Join(f.Convert(entries), f.Convert(entries))",
	},
	{
		"a deployment is judged before the tasks run the last", "change", "change/barrier.go",
		"c.metadata.Deployment < live", "false",
	},
}

func TestPlantedBugsAreCaught(t *testing.T) {
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			must := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			path, err := filepath.Abs(filepath.Join("../../engine", bug.file))
			must(err)
			source, err := os.ReadFile(path)
			must(err)
			if strings.Count(string(source), bug.right) != 1 {
				t.Fatalf("%s does not have %q exactly once; plant the bug anew", bug.file, bug.right)
			}
			edited, overlay := filepath.Join(t.TempDir(), "edited.go"), filepath.Join(t.TempDir(), "overlay.json")
			must(os.WriteFile(edited, []byte(strings.Replace(string(source), bug.right, bug.wrong, 1)), 0o600))
			text, err := json.Marshal(map[string]any{"Replace": map[string]string{path: edited}})
			must(err)
			must(os.WriteFile(overlay, text, 0o600))

			output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-run", "Seeds", ".", "-scenario", bug.scenario, "-seeds", "2000").CombinedOutput()
			caught := regexp.MustCompile(`seed \d+ fails .*`).Find(output)
			if caught == nil {
				t.Fatalf("no seed caught it:\n%s", output)
			}
			t.Logf("%s", caught)
		})
	}
}
