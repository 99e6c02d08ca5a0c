package runtime

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// loadAndRun loads a module that returns n, and checks that it does.
func loadAndRun(t *testing.T, engine *Engine, n int) {
	module, err := engine.Compile(withFunctions(unaryType, noLocals+i32Const+leb(n)).wasm(), Limits{})
	if err != nil {
		t.Error(err)
		return
	}
	defer module.Close()
	in := must(module.Instantiate(InstanceConfig{}))
	defer in.Close()
	wantResult(t, in, uint64(n), "run")
}

func TestCacheIsReusedAndRepaired(t *testing.T) {
	dir := t.TempDir()
	load := func() { loadAndRun(t, must(NewEngine(Config{CacheDir: dir})), 1) }
	load()
	files := codeFiles(dir)
	if len(files) != 1 {
		t.Fatalf("cached %q", files)
	}
	path := files[0]
	written, sound := must(os.Stat(path)), must(os.ReadFile(path))
	load()
	if again := must(os.Stat(path)); !os.SameFile(written, again) || !written.ModTime().Equal(again.ModTime()) {
		t.Error("a warm load compiled again")
	}

	damaged := [][]byte{nil, sound[:len(sound)/2]}
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 0xff
		damaged = append(damaged, flipped)
	}
	for i, contents := range damaged {
		if err := os.WriteFile(path, contents, 0o600); err != nil {
			t.Fatal(err)
		}
		load()
		if !bytes.Equal(must(os.ReadFile(path)), sound) {
			t.Fatalf("damage %d was not repaired", i)
		}
	}
}

func TestUnusableCacheIsPassedOver(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(os.Create(file)).Close()
	loadAndRun(t, must(NewEngine(Config{CacheDir: file})), 1)
}

func TestCacheIsPruned(t *testing.T) {
	dir := t.TempDir()
	engine := must(NewEngine(Config{CacheDir: dir}))
	entries := func() []string { return must(filepath.Glob(filepath.Join(dir, "code-*"))) }
	age := func(paths []string, by time.Duration) {
		for _, path := range paths {
			if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
				t.Fatal(err)
			}
		}
	}
	foreign := must(os.MkdirTemp(dir, "foreign"))
	loadAndRun(t, engine, 1)
	first := entries()
	loadAndRun(t, engine, 2)

	age(append(entries(), foreign), maxCacheAge+time.Hour)
	loadAndRun(t, engine, 1)
	must(NewEngine(Config{CacheDir: dir}))
	if got := entries(); !slices.Equal(got, first) {
		t.Errorf("pruning by age left %q, want the one just used, %q", got, first)
	}

	age(first, time.Hour)
	engine.cache.maxBytes = 1
	loadAndRun(t, engine, 3)
	if got := entries(); len(got) != 1 || slices.Equal(got, first) {
		t.Errorf("pruning by size left %q, want only the newest", got)
	}
	if _, err := os.Stat(foreign); err != nil {
		t.Errorf("pruning touched what is not its own: %v", err)
	}
}

// Engines share nothing but the folder, so they meet there as processes do.
func TestCacheIsShared(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			engine := must(NewEngine(Config{CacheDir: dir}))
			engine.cache.maxEntries = 2
			for i := range 30 {
				loadAndRun(t, engine, i%3)
			}
		})
	}
	group.Wait()
}
