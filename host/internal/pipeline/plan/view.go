package plan

// View is the topology as JSON, for `check --json` and the HTTP API. Its lists
// are never null.
type View struct {
	Hash            string      `json:"hash"`
	DeadLetterTopic string      `json:"dead_letter_topic,omitempty"`
	Nodes           []NodeView  `json:"nodes"`
	Edges           []EdgeView  `json:"edges"`
	Stores          []StoreView `json:"stores"`
}

// NodeView is one node. Key, Value, Plugin and OnError name plugins.
type NodeView struct {
	// ID is Node.ID.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Kind is source, processor or sink.
	Kind string `json:"kind"`
	// Subtopology is nil for the nodes of a global.
	Subtopology *int `json:"subtopology,omitempty"`
	// SubtopologyName, unlike that number, does not depend on the rest of the graph.
	SubtopologyName string   `json:"subtopology_name,omitempty"`
	Global          bool     `json:"global,omitempty"`
	Repartition     bool     `json:"repartition,omitempty"`
	Topic           string   `json:"topic,omitempty"`
	Topics          []string `json:"topics,omitempty"`
	Timestamp       []string `json:"timestamp,omitempty"`
	Key             string   `json:"key,omitempty"`
	Value           string   `json:"value,omitempty"`
	Plugin          string   `json:"plugin,omitempty"`
	OnError         string   `json:"on_error"`
	Stores          []string `json:"stores,omitempty"`
	Globals         []string `json:"globals,omitempty"`
	// Gives is events or table, for a processor.
	Gives string `json:"gives,omitempty"`
	// RoutedBy is the field that places a repartition's records, unless that is their key.
	RoutedBy string `json:"routed_by,omitempty"`
	// AddedBecause says why a processor has a repartition that the file does not ask for.
	AddedBecause string `json:"repartition_added_because,omitempty"`
}

// EdgeView joins two nodes by their IDs.
type EdgeView struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Output string `json:"output,omitempty"`
	// Topic is set on an edge that passes through a repartition.
	Topic string `json:"topic,omitempty"`
}

// StoreView is one store.
type StoreView struct {
	Name string `json:"name"`
	// Subtopology is nil for a global.
	Subtopology *int   `json:"subtopology,omitempty"`
	Global      bool   `json:"global,omitempty"`
	Changelog   string `json:"changelog,omitempty"`
	TTLMillis   int64  `json:"ttl_ms,omitempty"`
}

// View returns the topology as plain data, globals first.
func (p *Plan) View() View {
	view := View{Hash: p.Hash, DeadLetterTopic: p.DeadLetterTopic, Nodes: []NodeView{}, Edges: []EdgeView{}, Stores: []StoreView{}}
	readers := map[string]*Node{}
	for _, sub := range p.Subtopologies {
		for _, source := range sub.Sources {
			readers[source.Topic] = source
		}
	}
	for _, sub := range p.Globals {
		view.add(sub, nil, readers)
	}
	for _, sub := range p.Subtopologies {
		view.add(sub, new(sub.ID), readers)
	}
	return view
}

func (v *View) add(sub *Subtopology, id *int, readers map[string]*Node) {
	for _, store := range sub.Stores {
		if !store.IsQueryable() {
			continue
		}
		v.Stores = append(v.Stores, StoreView{
			Name: store.Name, Subtopology: id, Global: id == nil, Changelog: store.Changelog, TTLMillis: store.Options.TTL.Milliseconds(),
		})
	}
	for _, node := range sub.Nodes {
		view := node.view(id)
		if id != nil {
			view.SubtopologyName = sub.Name
		}
		v.Nodes = append(v.Nodes, view)
		for _, edge := range node.Children {
			v.Edges = append(v.Edges, EdgeView{From: node.ID, To: edge.To.ID, Output: edge.Output})
		}
		if node.Kind == Sink && node.Repartition {
			v.Edges = append(v.Edges, EdgeView{From: node.ID, To: readers[node.Topic].ID, Topic: node.Topic})
		}
	}
}

func (n *Node) view(subtopology *int) NodeView {
	view := NodeView{
		ID: n.ID, Name: n.Name, Kind: n.Kind.String(), Subtopology: subtopology, Global: subtopology == nil,
		Repartition: n.Repartition, Topic: n.Topic, Topics: n.Topics, Timestamp: n.Timestamp,
		Key: n.Key.pluginName(), Value: n.Value.pluginName(), Plugin: n.Processor.pluginName(), OnError: n.OnError.pluginName(),
	}
	view.Gives, view.AddedBecause = string(n.Gives), n.AddedBecause
	if n.Pattern != nil {
		view.Topics = []string{n.Pattern.Name}
	}
	if n.Repartition {
		view.RoutedBy = n.Route.String()
	}
	if n.Processor != nil {
		view.Stores, view.Globals = n.Processor.Stores, n.Processor.Globals
	}
	return view
}

func (s *Slot) pluginName() string {
	if s == nil {
		return ""
	}
	return s.Plugin.Name
}
