package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// Fingerprint lists, in words, the settings that give a store's entries their meaning. Each key names a part, such as
// the key or the window. A part that several nodes contribute to has a line for each. Tasks commit the fingerprint, so
// its texts are a stored format.
type Fingerprint map[string]string

// The parts that the host adds to those that plugins declare.
const (
	partPlugin       = "plugin"
	partKey          = "key"
	partPartitioning = "partitioning"
	partInput        = "input"
	partDerivation   = "derivation"
	// partModule never causes a conflict. It distinguishes a plugin that was renamed from one that was replaced.
	partModule = "$module"
	// partMigration never causes a conflict either. It says how the store was migrated to its version.
	partMigration = "$migration"
)

const ownPartitions = "the input's own"

// Partitioning reports whether records reach the store in their input's partitions, and whether through a repartition.
func (f Fingerprint) Partitioning() (direct, repartitioned bool) {
	return strings.Contains(f[partPartitioning], ownPartitions), f[partPartitioning] != "" && f[partPartitioning] != ownPartitions
}

// HoldsRows reports whether the store's entries follow the rows of a table.
func (f Fingerprint) HoldsRows() bool { return f[partInput] != "" && f[partInput] != string(Events) }

// Conflicts describes each part of f that next changes. A part that only one of the two has is no conflict.
func (f Fingerprint) Conflicts(next Fingerprint) (conflicts []string) {
	if len(f) > 0 && f[partInput] == "" && next.HoldsRows() {
		// A fingerprint with no input part is from a plugin that could take only events.
		f = maps.Clone(f)
		f[partInput] = string(Events)
	}
	for _, part := range slices.Sorted(maps.Keys(f)) {
		nextText := next[next.nameOf(part)]
		if f[part] == "" || nextText == "" || strings.HasPrefix(part, "$") && !digested.MatchString(part) ||
			part == partPlugin && f[partModule] == next[partModule] && f[partModule] != "" {
			continue
		}
		gone, come := linesNotIn(f[part], nextText), linesNotIn(nextText, f[part])
		if part == partInput && len(gone) > 0 && len(come) == 0 {
			conflicts = append(conflicts, fmt.Sprintf("it holds `%s`, which nothing would ever take back", strings.Join(gone, "` and `")))
		}
		if len(gone) == 0 || len(come) == 0 {
			continue
		}
		was, would := strings.Join(gone, "` and `"), strings.Join(come, "` and `")
		if part == partDerivation {
			conflicts = append(conflicts, fmt.Sprintf("its rows came through `%s`, and would come through `%s`; a table sends a row only when it changes, so the results would mix both", was, would))
		} else {
			conflicts = append(conflicts, fmt.Sprintf("its %s was `%s`, and would be `%s`", part, was, would))
		}
	}
	return conflicts
}

func linesNotIn(text, other string) []string {
	others := strings.Split(other, "\n")
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return slices.ContainsFunc(others, func(candidate string) bool { return sameText(line, candidate) })
	})
}

// nameOf returns the key under which f has a part, which may be redacted differently. If there is none, it returns
// part.
func (f Fingerprint) nameOf(part string) string {
	for name := range f {
		if sameText(name, part) {
			return name
		}
	}
	return part
}

// MovesKeys reports whether next would look for entries under other keys, or in other partitions.
func (f Fingerprint) MovesKeys(next Fingerprint) bool {
	return Fingerprint{partKey: f[partKey], partPartitioning: f[partPartitioning], partInput: f[partInput]}.Conflicts(next) != nil
}

// RemakesRows reports whether next would derive the store's rows from their table in a different way.
func (f Fingerprint) RemakesRows(next Fingerprint) bool {
	return f[partDerivation] != "" && next[partDerivation] != "" && f[partDerivation] != next[partDerivation]
}

// Migration returns how the store was migrated to its version: "keep", "empty" or "a plugin". It returns "" at version
// 1.
func (f Fingerprint) Migration() string { return f[partMigration] }

// Inherit returns f with the parts that only earlier has added, since old entries may still depend on those parts.
func (f Fingerprint) Inherit(earlier Fingerprint) Fingerprint {
	merged := Fingerprint{}
	for part, text := range earlier {
		merged[f.nameOf(part)] = text
	}
	delete(merged, partModule)
	maps.Copy(merged, f)
	for part, notes := range earlier {
		if len(f) > 0 && strings.HasPrefix(part, partDestination) {
			merged[part] = inheritedNotes(notes, f[part])
		}
	}
	return merged
}

func (f Fingerprint) add(part, text string) {
	if text == "" {
		return
	}
	lines := append(strings.FieldsFunc(f[part], func(c rune) bool { return c == '\n' }), strings.ReplaceAll(text, "\n", " "))
	slices.Sort(lines)
	f[part] = strings.Join(slices.Compact(lines), "\n")
}

// maxPartBytes limits the text of a part, so that a long program does not bloat every commit.
const maxPartBytes = 120

// storable shortens a plugin's text, and redacts secrets in it. If that changes the text, it appends a digest of the
// original, so that different texts stay different.
func (c Code) storable(text string) string { return abridged(text, c.Redact(text)) }

// abridged is storable for a text whose redacted form is given.
func abridged(text, redacted string) string {
	line := strings.ReplaceAll(text, "\n", " ")
	if shown := fmt.Sprintf("%.*s", maxPartBytes, redacted); shown != text || digested.MatchString(line) {
		return shown + " #" + digestOf(line)
	}
	return text
}

var digested = regexp.MustCompile(` #([0-9a-f]{12})$`)

// sameText reports whether two results of storable stand for the same text. Their visible parts may differ, since the
// value of any ${…} in any plugin's config is redacted wherever it happens to appear.
func sameText(a, b string) bool {
	digest := func(line string) string {
		if match := digested.FindStringSubmatch(line); match != nil {
			return match[1]
		}
		return digestOf(line)
	}
	return a == b || (strings.Contains(a, " #") || strings.Contains(b, " #")) && digest(a) == digest(b)
}

func (o *outliner) fingerprint(sub *Subtopology, index int) Fingerprint {
	f := Fingerprint{}
	for _, node := range sub.Nodes {
		i := slices.Index(node.Stores, index)
		if i < 0 {
			continue
		}
		code := o.code(node.Processor)
		use := code.Manifest.Use(i)
		if use.Access == AccessRead || node.Owners[i] != nil {
			continue
		}
		for part, text := range use.Meaning {
			f.add(code.storable(part), code.storable(text))
		}
		if use.Meaning[partPlugin] == "" {
			f.add(partPlugin, cmp.Or(code.Builtin, node.Processor.Plugin.Name))
			f.add(partModule, digestOf(code.module()))
		}
		if i == 0 && node.Manifest.Takes == Changes && node.Follows == FollowNothing {
			f.add(partInput, string(Events))
		}
		for _, source := range node.rowSources {
			f.add(partInput, source)
		}
		if i == 0 {
			maps.Copy(f, node.destinations)
		}
		if i == 0 && node.followsRows() {
			f.add(partDerivation, o.derivation(node))
		}
		if i == 0 && node.Follows == FollowChanges {
			// Record which settings there are. One that is added later has not seen the earlier rows, and so could not
			// retract them.
			f.add("list of settings", code.storable(strings.Join(slices.Sorted(maps.Keys(use.Meaning)), ", ")))
		}
		f.add("layout", code.storable(use.Layout))
		switch use.By {
		case ByTask:
			continue
		case ByPath:
			f.add(partKey, code.storable(use.route().String()))
		case "":
			// A sink's table needs no key part, since its rows move to their new keys as they change.
			if !node.IsSinkTable() {
				o.addKeys(f, node)
			}
		}
		o.addPartitioning(f, node)
	}
	if store := sub.Stores[index]; store.Migration != nil {
		f.add(partMigration, "a plugin")
	} else {
		f.add(partMigration, store.Options.Migration.Name)
	}
	if options := sub.Stores[index].Options; options.TTL > 0 && options.WallClock {
		f.add("ttl clock", "wall")
	} else if options.TTL > 0 {
		f.add("ttl clock", "stream")
	}
	return f
}

// addKeys notes where the keys of node's input are made.
func (o *outliner) addKeys(f Fingerprint, node *Node) {
	o.walkUp(o.parents(node), func(above *Node) (goOn bool) {
		if above.Kind == Source {
			f.add(partKey, "the input's key"+o.keyForm(above))
			return false
		}
		code := o.code(above.Processor)
		if code.Manifest.Keys != KeysChanged {
			return true
		}
		from := code.Manifest.KeyFrom
		if from == "" && code.Manifest.KeyPath != nil {
			from = dotted(code.Manifest.KeyPath)
		}
		f.add(partKey, code.storable(cmp.Or(from, "set by "+above.Processor.Plugin.Name)))
		return false
	})
}

// addPartitioning notes how the node's input was last partitioned: by a source's topic, or by a repartition.
func (o *outliner) addPartitioning(f Fingerprint, node *Node) {
	o.walkUp([]*Node{node}, func(above *Node) (goOn bool) {
		sink := o.repartitionOf[above]
		switch {
		case above.Kind == Source:
			f.add(partPartitioning, ownPartitions)
		case sink != nil:
			text := "a repartition by " + cmp.Or(sink.Route.String(), "key") + o.keyForm(sink)
			if by := o.plan.Partitioners[sink.Topic]; by != partitioner.Murmur2 {
				text += ", placed by " + by.String()
			}
			f.add(partPartitioning, text)
		}
		return sink == nil
	})
}

// keyForm names the node's key format for a fingerprint. It is empty for keys that are text.
func (o *outliner) keyForm(node *Node) string {
	if node.Key == nil {
		return ""
	}
	if format := cmp.Or(o.plan.config.Plugins[node.Key.Plugin.Name].Builtin, node.Key.Plugin.Name); format != "string" {
		return " as " + format
	}
	return ""
}
