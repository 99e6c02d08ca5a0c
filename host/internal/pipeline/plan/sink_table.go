package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// After a change of keys, rows in different tasks may have the same key, at once or one after another. If each task
// wrote its own tombstones, one could delete another row's value. So such rows meet in a table before they reach a
// sink.

// AddSinkTables adds those tables to c. Build needs their manifests too. An error is config.Errors.
func AddSinkTables(c *config.Config, manifests Manifests) error {
	b := newBuilder(c, manifests)
	b.typeEdges()
	var errs []error
	for _, node := range b.nodes {
		if entries, rekeyed := b.rowsForSink(node); rekeyed {
			errs = append(errs, b.checkSoleWriter(node), c.AddSinkTable(node.Name, entries))
		}
	}
	return config.Join(errs...)
}

// checkSinkWriters repeats checkSoleWriter for a config whose sink tables are already added. With changed manifests,
// another sink may now write rows to the same topic.
func checkSinkWriters(c *config.Config, manifests Manifests) error {
	b := newBuilder(c, manifests)
	b.typeEdges()
	var errs []error
	for _, node := range b.nodes {
		if node.Kind == Sink && slices.ContainsFunc(b.fromList(node), (*Node).IsSinkTable) {
			errs = append(errs, b.checkSoleWriter(node))
		}
	}
	return config.Join(errs...)
}

// rowsForSink returns the indexes in a sink's from list whose rows get tombstones. It also reports whether any of those
// rows may have another key than in its table.
func (b *builder) rowsForSink(node *Node) (entries []int, rekeyed bool) {
	for i, from := range node.Parents {
		if rows := b.typeOf(from).rows; node.Kind == Sink && rows.followed() && rows.forSinks {
			entries, rekeyed = append(entries, i), rekeyed || rows.rekeyed
		}
	}
	return entries, rekeyed
}

// checkSoleWriter refuses a second sink that may write rows to the same topic, since its rows would not pass through
// the first sink's table.
func (b *builder) checkSoleWriter(sink *Node) error {
	var report yamlfile.Report
	for _, other := range b.nodes {
		entries, _ := b.rowsForSink(other)
		if topic := sharedTopic(sink, other); entries != nil && other != sink && topic != "" {
			report.Addf(b.from[sink][0].Pos, "%s writes rows with new keys to topic %q, and %s may write rows there too, so a tombstone of one could delete a row of the other: "+
				"keep one sink, with both inputs in its from, or give them different topics", sink.Label, topic, other.Label)
		}
	}
	return report.Err()
}

// sharedTopic returns a topic or a pattern of sink that other may write too, or is empty.
func sharedTopic(sink, other *Node) string {
	for _, own := range append([]string{sink.Topic}, sink.Topics...) {
		overlaps := func(theirs string) bool { return own != "" && theirs != "" && mayOverlap(own, theirs) }
		if overlaps(other.Topic) || slices.ContainsFunc(other.Topics, overlaps) {
			return own
		}
	}
	return ""
}

// mayOverlap reports whether two topic names or path.Match patterns may match the same topic. Two patterns are compared
// only by their literal prefixes and suffixes.
func mayOverlap(a, b string) bool {
	const special = `*?[]\`
	for _, pair := range [][2]string{{a, b}, {b, a}} {
		if name, pattern := pair[0], pair[1]; !strings.ContainsAny(name, special) {
			matched, _ := path.Match(pattern, name)
			return matched
		}
	}
	beginA, beginB := a[:strings.IndexAny(a, special)], b[:strings.IndexAny(b, special)]
	endA, endB := a[strings.LastIndexAny(a, special)+1:], b[strings.LastIndexAny(b, special)+1:]
	return (strings.HasPrefix(beginA, beginB) || strings.HasPrefix(beginB, beginA)) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

// IsSinkTable reports whether the node is one that AddSinkTables has added.
func (n *Node) IsSinkTable() bool { return n.Processor != nil && n.Processor.Stage == config.SinkStage }
