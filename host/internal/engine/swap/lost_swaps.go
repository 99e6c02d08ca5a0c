package swap

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// noteLostSwaps warns about swaps and edits that the deployment undoes only because its files change another part of
// the same plugin. For example, all jq nodes share one plugin, so changing one in the file resets the others.
func (p *proposal) noteLostSwaps() {
	if p.origin == FromRollback {
		return
	}
	p.update(func() {
		for _, name := range slices.Sorted(maps.Keys(p.next.plugins)) {
			t, b := p.next.plugins[name], p.ledger.of(name)
			if b.current == nil || b.current.File == t.file || p.ledger.voids(name, b.current) {
				continue
			}
			if before, known := b.fileCode(b.current.File); known {
				if lost := undone(before, b.current.Code, t.originalCode); lost != nil {
					p.lostSwaps = append(p.lostSwaps, fmt.Sprintf("The files change plugin %q, and lack what was swapped or edited in %s up to its version %d. That goes back to what the files say.",
						name, strings.Join(lost, ", "), b.current.Sequence))
				}
			}
		}
	})
	for _, warning := range p.lostSwaps {
		p.cfg.Log.Warn(warning)
	}
}

// fileCode finds the code with that fingerprint, as a pipeline file gave it. The first swap after that file has kept
// the code for rollbacks.
func (b *pluginLedger) fileCode(fingerprint string) (code, bool) {
	for _, p := range b.entries {
		if p.version == nil {
			continue
		}
		for _, c := range append([]code{p.version.Code}, p.version.Earlier...) {
			if c.fingerprint() == fingerprint {
				return c, true
			}
		}
	}
	return code{}, false
}

// undone lists the parts of a plugin that a swap has changed, and that are the same in the old and the new files.
func undone(before, swapped, after code) (parts []string) {
	compare := func(part string, of func(code) string) {
		if of(swapped) != of(before) && of(after) == of(before) {
			parts = append(parts, part)
		}
	}
	compare("its module", func(c code) string { return cmp.Or(c.Builtin, c.Digest) })
	compare("its config", func(c code) string { return c.Config })
	for _, node := range slices.Sorted(maps.Keys(after.Nodes)) {
		compare(node, func(c code) string { return cmp.Or(c.Nodes[node], emptyConfig) })
	}
	return parts
}
