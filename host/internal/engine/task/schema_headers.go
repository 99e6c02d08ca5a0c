package task

import (
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Confluent's serializers can name the schema of a key or value in these headers. Readers trust the headers over the
// bytes, so a sink must drop a header if the bytes that it describes may have changed.
const (
	keySchemaHeader   = "__key_schema_id"
	valueSchemaHeader = "__value_schema_id"
)

// withoutStaleSchemas returns the headers that a sink writes.
func (r *runner) withoutStaleSchemas(sink *node, headers topiclog.Headers) topiclog.Headers {
	isStale := func(name []byte) bool {
		if string(name) != keySchemaHeader && string(name) != valueSchemaHeader {
			return false
		}
		if sink.staleSchemas == nil {
			sink.staleSchemas = map[string]bool{
				keySchemaHeader:   isAtOrBelow(r.ctx.Plan, sink.Node, rewritesKeys),
				valueSchemaHeader: isAtOrBelow(r.ctx.Plan, sink.Node, func(n *plan.Node) bool { return n.Value != nil }),
			}
		}
		return sink.staleSchemas[string(name)]
	}
	anyStale := false
	for name := range headers.All() {
		anyStale = anyStale || isStale(name)
	}
	if !anyStale {
		return headers
	}
	var kept topiclog.Headers
	for name, value := range headers.All() {
		if !isStale(name) {
			kept = kept.Append(string(name), value)
		}
	}
	return kept
}

func rewritesKeys(n *plan.Node) bool {
	return n.Key != nil && !n.Repartition || n.Manifest.Keys == plan.KeysChanged
}

// isAtOrBelow reports whether target matches, or gets records from a node that does.
func isAtOrBelow(p *plan.Plan, target *plan.Node, matches func(*plan.Node) bool) bool {
	var all []*plan.Node
	for _, sub := range p.Subtopologies {
		all = append(all, sub.Nodes...)
	}
	reached := map[*plan.Node]bool{}
	var visit func(*plan.Node)
	visit = func(n *plan.Node) {
		if reached[n] {
			return
		}
		reached[n] = true
		for _, edge := range n.Children {
			visit(edge.To)
		}
		if n.Kind == plan.Sink && n.Repartition {
			for _, source := range all {
				if source.Kind == plan.Source && source.Topic == n.Topic {
					visit(source)
				}
			}
		}
	}
	for _, n := range all {
		if matches(n) {
			visit(n)
		}
	}
	return reached[target]
}
