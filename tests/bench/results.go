package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"reflect"
	"slices"
)

// origin is what was measured, where and how. Rows of different origins are never mixed.
type origin struct {
	Commit string
	// Binary is the digest of wasmstreams, which also differs after an edit that is not committed.
	Binary  string
	Machine string
	conditions
}

type results struct {
	Origin origin
	// IsEdited says that the working tree differed from the commit while some row was measured.
	IsEdited bool
	Rows     map[string]*row
}

// row holds what its contenders achieved. Figures are named as in "rocksdb/perCPU".
type row struct {
	Figures map[string]samples `json:",omitempty"`
	// Tunings are the settings that each peer ran with.
	Tunings map[string]tuning `json:",omitempty"`
	Failure string            `json:",omitempty"`
	Seconds float64
}

func (r *row) add(name string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		check(fmt.Errorf("%s came out as %v", name, value))
	}
	if r.Figures == nil {
		r.Figures = map[string]samples{}
	}
	r.Figures[name] = append(r.Figures[name], value)
}

func (r *row) setTuning(contender string, t tuning) {
	if r.Tunings == nil {
		r.Tunings = map[string]tuning{}
	}
	r.Tunings[contender] = t
}

// row returns an empty row for one that was not measured.
func (r *results) row(name string) *row {
	if r.Rows[name] == nil {
		return &row{}
	}
	return r.Rows[name]
}

// loadResults returns the results to go on with, which are empty if there is no file.
func loadResults(path string, now origin) (*results, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &results{Origin: now, Rows: map[string]*row{}}, nil
	} else if err != nil {
		return nil, err
	}
	var r results
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !reflect.DeepEqual(r.Origin, now) {
		return nil, fmt.Errorf("%s is from another run: delete it, or name another -dir\n  it has %+v\n  this is %+v", path, r.Origin, now)
	}
	return &r, nil
}

// save replaces the file in one step, so that a kill leaves the old results or the new.
func (r *results) save(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

type samples []float64

// median is NaN if there are no samples, and so is all that is computed from it.
func (s samples) median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (r *row) figure(name string) float64 { return r.Figures[name].median() }

func (r *row) ratio(ours, theirs, measure string) float64 {
	return r.figure(ours+"/"+measure) / r.figure(theirs+"/"+measure)
}
