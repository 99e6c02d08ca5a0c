//go:build ci

package jq

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	programs  = flag.Int("programs", 100_000, "how many random programs to compare")
	firstSeed = flag.Int("first", 1, "the seed of the first of them")
)

// jq cannot compile many more as one program.
const batchSize = 200

// TestRandomPrograms also holds the module's two evaluators, and its two forms of a value, to one another.
func TestRandomPrograms(t *testing.T) {
	var seeds []int
	for seed := range *programs {
		seeds = append(seeds, *firstSeed+seed)
	}
	clean := 0
	for batch := range slices.Chunk(seeds, batchSize) {
		var plain, general []trial
		for _, seed := range batch {
			g := generator{rand.New(rand.NewPCG(uint64(seed), 0))}
			program, input := g.program(), g.input()
			plain = append(plain, trial{strings.ReplaceAll(program, leafEnd, "") + " | ., tojson", input})
			// Each leaf might now have several results, and no part of the input is read in place.
			general = append(general, trial{"tojson | fromjson | " + strings.ReplaceAll(program, leafEnd, ", empty") + " | ., tojson", input})
		}
		ours := compare(t, plain, 0)
		for i, other := range answers(t.Context(), runModule, general) {
			if other.err != nil || !same(other.results, ours[i].results, 0) {
				t.Errorf("%s\n  on %s\ngives %s\n  not %s", general[i].program, general[i].input, other, ours[i])
			}
			if other.results != "[]" && !strings.Contains(other.results, `["error",`) {
				clean++
			}
		}
	}
	t.Logf("%d of %d programs gave results and no error", clean, len(seeds))
	if clean < len(seeds)/2 {
		t.Error("that is too few")
	}
}
