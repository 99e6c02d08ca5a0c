package main

import (
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"time"
)

// timing is what one job took.
type timing struct {
	records         int
	wall, cpu       time.Duration
	collectingShare float64
	peak, withFiles float64
	replacedFiles   int
}

func (t timing) perCPU() float64 { return float64(t.records) / t.cpu.Seconds() }

// time measures from the moment that the job's globals are loaded until it has stopped.
func (b *bench) time(c contender, j *job) timing {
	t := timing{records: j.records}
	p := c.launch(j)
	// Badger maps its files and RocksDB reads them, so the page cache would count for only one of them.
	stopSampling := b.every(20*time.Millisecond, func() {
		t.peak, t.withFiles = max(t.peak, p.memory("RssAnon")), max(t.withFiles, p.memory("VmHWM"))
	})
	replaced := b.watchDataFiles(j.settings["state.dir"])
	c.ready()
	started, cpuBefore := time.Now(), p.cpu()
	ended := c.finish(j)
	// The kernel counts in hundredths of a second.
	t.wall, t.cpu = ended.Sub(started), max(p.cpu()-cpuBefore, 10*time.Millisecond)
	stopSampling()
	t.replacedFiles = replaced()
	if peer, isOnJVM := c.(onJVM); isOnJVM {
		t.collectingShare = peer.jvm().collecting.Seconds() / t.wall.Seconds()
		p.awaitLog("COLLECTED")
	}
	return t
}

// watchDataFiles counts the tables of Badger or RocksDB, and the files of our value log, that come and go.
// That shows that a run includes compaction.
func (b *bench) watchDataFiles(dir string) (stop func() (replaced int)) {
	seen, present := map[string]bool{}, 0
	stopLooking := b.every(500*time.Millisecond, func() {
		present = 0
		// Files vanish during the walk.
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if ext := filepath.Ext(path); ext == ".sst" || ext == ".values" {
				seen[path] = true
				present++
			}
			return nil
		})
	})
	return func() int {
		stopLooking()
		return len(seen) - present
	}
}

func (r *row) addTiming(name string, t timing) {
	for measure, value := range map[string]float64{
		"perCPU": t.perCPU(), "perSecond": float64(t.records) / t.wall.Seconds(), "seconds": t.wall.Seconds(),
		"peak": t.peak, "withFiles": t.withFiles, "collecting": 100 * t.collectingShare, "replaced": float64(t.replacedFiles),
	} {
		r.add(name+"/"+measure, value)
	}
}

// referee requires the same results of every job that it times.
type referee struct {
	*bench
	first string
	want  digest
}

func (r *referee) run(name string, c contender, j *job) timing {
	t := r.time(c, j)
	got := r.digest(j)
	r.discard(j)
	log.Printf("  %s: %.0f records per CPU-second, %d in %.1f s, %.0f MiB, %d results", name, t.perCPU(), t.records, t.wall.Seconds(), t.peak, got.rows)
	if got.rows == 0 {
		check(fmt.Errorf("%s gave no results", name))
	}
	if r.first == "" {
		r.first, r.want = name, got
	}
	if got != r.want {
		check(fmt.Errorf("the %d results of %s differ from the %d of %s", got.rows, name, r.want.rows, r.first))
	}
	return t
}
