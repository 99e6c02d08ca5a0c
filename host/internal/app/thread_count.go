package app

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// threadBytes is the memory that a thread is reckoned to need at worst: its Kafka clients,
// its queues, records that wait behind repartitions, and its own instance of each plugin.
const threadBytes = 256 << 20

// threadCount is num.stream.threads, or else as many threads as this process can put to use.
func threadCount(s config.Settings, layout plan.Layout) int {
	if s.Threads > 0 {
		return s.Threads
	}
	// GOMAXPROCS follows a container's CPU limit. SetMemoryLimit(-1) only reads GOMEMLIMIT.
	memory := min(memoryLimit(os.DirFS("/")), debug.SetMemoryLimit(-1))
	return usefulThreads(runtime.GOMAXPROCS(0), memory-s.CacheBytes, layout)
}

func usefulThreads(cores int, memory int64, layout plan.Layout) int {
	var tasks int64
	for _, count := range layout.Tasks {
		tasks += int64(count)
	}
	return int(max(1, min(int64(cores), memory/threadBytes, tasks)))
}

// memoryLimit returns the lowest memory limit of this process's control groups, under cgroup v1 or v2.
func memoryLimit(root fs.FS) int64 {
	files := []string{"sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes"}
	// A file that cannot be read sets no limit.
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		group, found := strings.CutPrefix(strings.TrimSpace(line), "0::")
		for ; found && len(group) > 1; group = filepath.Dir(group) {
			files = append(files, filepath.Join("sys/fs/cgroup", group, "memory.max"))
		}
	}
	lowest := int64(math.MaxInt64)
	for _, file := range files {
		text, _ := fs.ReadFile(root, file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			lowest = min(lowest, limit)
		}
	}
	return lowest
}
