package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Route places records by a field of their value. A nil *Route places them by their key.
type Route struct {
	Path []string
	// Fields, if there are any, make a structure that takes the place of Path. They are sorted by name.
	Fields []RouteField
}

// RouteField is one field of a structure that records are placed by.
type RouteField struct {
	Name string
	Path []string
}

// route returns the Route of a store that is reached ByPath.
func (use StoreUse) route() *Route {
	route := &Route{Path: use.Path}
	for _, name := range slices.Sorted(maps.Keys(use.Fields)) {
		route.Fields = append(route.Fields, RouteField{name, use.Fields[name]})
	}
	return route
}

func (r *Route) String() string {
	if r == nil {
		return ""
	}
	if len(r.Fields) == 0 {
		return dotted(append([]string{"$value"}, r.Path...))
	}
	var fields []string
	for _, field := range r.Fields {
		fields = append(fields, field.Name+": "+(&Route{Path: field.Path}).String())
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// route adds a repartition in front of node, if one is needed for each record to reach the task that has its state. It
// returns the type of the input as the node then gets it.
func (b *builder) route(node *Node, in edgeType) edgeType {
	processor := b.processors[node]
	changelogs, topic := b.changelogsOf(node), b.config.RepartitionTopic(processor)
	wasRepartitioned, wasDirect := b.history.fedBy(changelogs, []string{topic}), b.history.fedBy(changelogs, in.topics)
	if by := in.addedFor; by != nil && !wasRepartitioned && !wasDirect && !processor.Repartitioned() && b.history.anyFilled(changelogs) {
		b.report.Addf(processor.Pos, "%s has state, and the repartition that %s needs would move its keys: "+
			"give %q repartition: false if its input is already partitioned to suit it, or run `wasmstreams reset`", node.Label, by.Label, by.Name)
	}
	if r := processor.Repartition; r != nil && !r.Enabled {
		if by := in.scatteredBy; by != nil && len(changelogs) > 0 && node.Manifest.Use(0).By == "" {
			b.report.Addf(r.Pos, "%s says repartition: false, but %s above it spreads each key's records over partitions by %s: "+
				"remove it here, or say it there too if the input is partitioned by that", node.Label, by.Label, by.Route)
		}
		node.KeysStayPut, in.movedBy = true, nil
		return in
	}
	route, keyed := b.routeFor(node, in)
	node.ByKey = keyed
	var cause string
	switch {
	case route != nil:
		cause = fmt.Sprintf("it finds its state by %s", route)
	case keyed && in.movedBy != nil && in.movedBy.ReadsMany():
		cause = fmt.Sprintf("the topics of %s may be partitioned in different ways", in.movedBy.Label)
	case keyed && in.movedBy != nil && in.movedBy.Kind == Source:
		cause = fmt.Sprintf("%s is partitioned by more than its keys", in.movedBy.Label)
	case keyed && in.movedBy != nil:
		cause = fmt.Sprintf("%s moves keys", in.movedBy.Label)
	case keyed && node.Manifest.Takes == Table && len(in.topics) > 1:
		cause = "its tables may be partitioned in different ways"
	}

	switch {
	case processor.Repartitioned():
		cause = ""
	case slices.Contains(b.waiting, node.Name):
		// The planner has checked that adding a repartition moves no state.
		cause = cmp.Or(cause, "it must wait for records that its own task would write")
	case cause == "" && (slices.Contains(b.kept, topic) || wasRepartitioned && !wasDirect):
		cause = "its state was built behind it"
	case cause == "":
		return in
	case wasDirect && !wasRepartitioned && b.history.anyFilled(changelogs) && !slices.Contains(b.kept, topic):
		// The state was built with no repartition, and may be right if the keys never really moved. Add none, and let
		// the task stop at the first key that does move.
		node.Pinned, node.CheckPath = cause, route
		if in.scatteredBy != nil {
			b.report.Addf(processor.Pos, "%s has state that was built with no repartition, and now %s: add repartition: true", node.Label, cause)
		}
		in.movedBy = nil
		return in
	}

	if before, read := b.history.Routes[topic]; read && before != route.String() && b.history.anyFilled(changelogs) {
		if before != "" {
			b.report.Addf(processor.Pos, "%s has state that was placed by %s, and now finds it otherwise: undo the change, or run `wasmstreams reset`", node.Label, before)
		}
		node.Pinned, node.CheckPath, route = fmt.Sprintf("it finds its state by %s", route), route, nil
	}
	node.Route, node.AddedBecause = route, cause
	b.addRepartition(node, processor)
	in.movedBy, in.scatteredBy, in.addedFor, in.topics = nil, nil, nil, []string{topic}
	if _, read := b.history.Routes[topic]; cause != "" && !read {
		in.addedFor = node
	}
	if route != nil {
		node.ByKey, in.movedBy, in.scatteredBy, in.reorderedBy = false, node, node, node
	}
	return in
}

func (b *builder) changelogsOf(node *Node) (changelogs []string) {
	for _, store := range node.storeNames() {
		changelogs = append(changelogs, b.config.ChangelogTopic(store))
	}
	return changelogs
}

// routeFor returns the Route that the node's input needs, or nil for its key. If keyed is false, any partition will do.
func (b *builder) routeFor(node *Node, in edgeType) (route *Route, keyed bool) {
	var routes []string
	for i, store := range node.storeNames() {
		use := node.Manifest.Use(i)
		if use.By == ByTask {
			continue
		}
		route = nil
		switch use.By {
		case ByOther:
			b.report.Addf(node.Processor.Plugin.Pos, "%s finds the entries of store %q by something that records cannot be routed by, so each task would see only a part of them: "+
				"rekey by that first, and go by the record's key; or say repartition: false if the input is already partitioned that way", node.Label, store)
		case ByPath:
			if path := use.route(); path.String() != in.keyPath.String() {
				route = path
			}
		}
		if !slices.Contains(routes, route.String()) {
			routes = append(routes, route.String())
		}
	}
	if len(routes) > 1 {
		b.report.Addf(node.Processor.Plugin.Pos, "%s finds the entries of its stores in different ways, and a record can be routed by only one: "+
			"use a processor for each store, or say repartition: false if the input is already partitioned to suit all", node.Label)
	}
	return route, len(routes) > 0
}

// addRepartition puts a repartition's source in front of node.
func (b *builder) addRepartition(node *Node, processor config.Processor) {
	if processor.Repartition == nil {
		processor.Repartition = &config.Repartition{Enabled: true, Pos: processor.Pos}
	}
	source := b.repartitionEnd(Source, processor)
	source.Children, source.Route = []Edge{{To: node, Parent: -1}}, node.Route
	r := &repartition{processor: processor, source: source}
	b.repartitions[node], b.repartitions[source] = r, r
	b.nodes, b.places[source] = slices.Insert(b.nodes, slices.Index(b.nodes, node), source), processor.Repartition.Pos
}

// markStoreFeeders sets FeedsStore on each node whose results can reach a ByKey processor with no repartition between.
func (b *builder) markStoreFeeders() {
	for _, sub := range b.plan.Subtopologies {
		for _, node := range slices.Backward(sub.Nodes) {
			node.FeedsStore = slices.ContainsFunc(node.Children, func(e Edge) bool { return !e.To.KeysStayPut && (e.To.ByKey || e.To.FeedsStore) })
		}
	}
}
