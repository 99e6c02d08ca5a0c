package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// alone measures what needs no rival.
func (b *bench) alone() {
	rows := table{header: "wasmstreams alone | Result"}
	ours := &wasmstreams{bench: b}
	if b.only.MatchString("memory") {
		for _, c := range []struct {
			keys   int
			spread int32
		}{{b.keys / 10, partitions}, {b.keys, partitions}, {b.keys, 256}} {
			rows.add(fmt.Sprintf("Peak MiB with a 10 MiB cache, %d keys, %d partitions", c.keys, c.spread), b.memoryRun(ours, c.keys, c.spread))
		}
	}
	if b.only.MatchString("idle") {
		const span = 20 * time.Second
		j := b.liveJob(window, exactlyOnce)
		p := ours.launch(j)
		ours.ready()
		time.Sleep(2 * time.Second)
		before := p.cpu()
		time.Sleep(span)
		percent := 100 * float64(p.cpu()-before) / float64(span)
		rows.add("Share of a core when idle", figure(percent)+"%")
		b.judge(idleShare, percent)
		ours.stop()
		b.discard(j)
	}
	if b.only.MatchString("soak") {
		rows.add(fmt.Sprintf("Median MiB (with mapped files) in each fifth of %s at 20,000 records a second", b.soak), b.soakRun(ours))
	}
	rows.print()
}

func (b *bench) memoryRun(c *wasmstreams, keys int, spread int32) string {
	w := aggregate
	w.cacheMiB = 10
	j := b.newJob(w, atLeastOnce, b.orders(spread, b.records, keys))
	defer b.discard(j)
	address := fmt.Sprint("127.0.0.1:", freePort())
	j.settings["application.server"] = address
	p := c.launch(j)
	defer c.stop()
	peak := p.watchMemory()
	c.ready()
	var cache float64
	b.await("the output", 20*time.Millisecond, func() bool {
		cache = max(cache, cacheMiB(address))
		return b.size(j.output) >= j.outputs
	})
	b.judge(cacheSize, cache/float64(w.cacheMiB))
	return fmt.Sprintf("%.1f in the cache, %.0f in all (%.0f with mapped files)", cache, peak(), p.memory("VmHWM"))
}

func cacheMiB(address string) (size float64) {
	response := must(http.Get("http://" + address + "/metrics"))
	defer response.Body.Close()
	_, after, _ := strings.Cut(string(must(io.ReadAll(response.Body))), "\nwasmstreams_cache_bytes ")
	must(fmt.Sscan(after, &size))
	return size / (1 << 20)
}

func (b *bench) soakRun(c *wasmstreams) (text string) {
	j := b.liveJob(aggregate, exactlyOnce)
	defer b.discard(j)
	p := c.launch(j)
	c.ready()
	defer c.stop()
	defer b.feed(j.input, 20_000, b.keysOf(aggregate))()
	var medians samples
	for fifth := range 5 {
		var resident, withFiles samples
		for until := time.Now().Add(b.soak / 5); time.Now().Before(until); time.Sleep(time.Second) {
			check(b.ctx.Err())
			resident, withFiles = append(resident, p.memory("RssAnon")), append(withFiles, p.memory("VmRSS"))
		}
		if fifth > 0 {
			text += ", "
		}
		text += fmt.Sprintf("%.0f (%.0f)", resident.median(), withFiles.median())
		medians = append(medians, resident.median())
	}
	// The first fifth ends before Badger's first compaction.
	b.judge(soakGrowth, medians.last()/medians[1])
	return text
}
