//go:build ci

package swap_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestAThousandSwapsLeaveNothingBehind(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("WASMSTREAMS_CACHE_DIR", cache)
	r := newRig(t, 1, "  commit.interval.ms: 2\n  api.profiling: true\n"+counting)
	a := r.start("a", probation(time.Millisecond)...)
	awaitFleet(t, a)

	swaps := 0
	after := func(total int) map[string]int64 {
		for ; swaps < total; swaps++ {
			r.Produce("in", harness.Record("key-0", "v"))
			// Each version is new, and large enough that keeping it would show.
			a.put(padded(stamping(fmt.Sprintf("%04d", swaps)), 16<<10))
		}
		r.probe("v", fmt.Sprintf("%04d", swaps-1))
		descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", a.PID()))
		harness.Check(t, err)
		mappings := harness.ReadFile(t, fmt.Sprintf("/proc/%d/maps", a.PID()))
		return map[string]int64{
			"heap bytes":  a.profile("heap?debug=1&gc=1", `# HeapAlloc = (\d+)`),
			"goroutines":  a.profile("goroutine?debug=1", `total (\d+)`),
			"mappings":    int64(strings.Count(mappings, "\n")),
			"descriptors": int64(len(descriptors)),
			"files":       countFiles(t, cache) + countFiles(t, r.StateDir("a")),
			"topic keys":  int64(len(harness.Latest(r.Read("plugins")))),
		}
	}
	// By then the history and the compile cache are full.
	before, now := after(200), after(1000)
	t.Logf("after 200 swaps: %v; after 1000: %v", before, now)
	for name, slack := range map[string]int64{"heap bytes": 4 << 20, "goroutines": 20, "mappings": 50, "descriptors": 10, "files": 10, "topic keys": 10} {
		if now[name] > before[name]+slack {
			t.Errorf("%s grew from %d to %d", name, before[name], now[name])
		}
	}
}

func (in *instance) profile(path, pattern string) int64 {
	_, text, err := in.send("GET", "/debug/pprof/"+path, token, nil)
	harness.Check(in.t, err)
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		in.t.Fatalf("%s is not in the profile: %.200s", pattern, text)
	}
	n, err := strconv.ParseInt(string(match[1]), 10, 64)
	harness.Check(in.t, err)
	return n
}

func countFiles(t *testing.T, dir string) (count int64) {
	harness.Check(t, filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error {
		count++
		return err
	}))
	return count
}
