package plan

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Describe writes the topology for people to read, a line for each node and store.
func (p *Plan) Describe(w io.Writer) {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, sub := range p.Globals {
		fmt.Fprintf(out, "Global %s\n", sub.Stores[0].Name)
		describeNodes(out, sub)
	}
	for _, sub := range p.Subtopologies {
		fmt.Fprintf(out, "Subtopology %d (%s)\n", sub.ID, sub.Name)
		describeNodes(out, sub)
		for _, store := range sub.Stores {
			fmt.Fprintf(out, "  store\t%s\t%s\n", store.Name, describeStore(store))
		}
	}
	if p.DeadLetterTopic != "" {
		fmt.Fprintf(out, "Dead letters go to %s\n", p.DeadLetterTopic)
	}
	_ = out.Flush()
}

func describeNodes(out io.Writer, sub *Subtopology) {
	from := map[*Node][]string{}
	for _, node := range sub.Nodes {
		for _, edge := range node.Children {
			from[edge.To] = append(from[edge.To], strings.TrimSuffix(node.Name+"."+edge.Output, "."))
		}
		view := node.view(nil)
		var details []string
		add := func(name string, values ...string) {
			if text := strings.Join(values, ", "); text != "" {
				details = append(details, name+" "+text)
			}
		}
		add("from", from[node]...)
		add("topic", view.Topic)
		if node.Pattern != nil {
			add("pattern", view.Topics...)
		} else {
			add("topics", view.Topics...)
		}
		add("plugin", view.Plugin)
		add("key", view.Key)
		add("value", view.Value)
		add("timestamp", dotted(view.Timestamp))
		add("stores", view.Stores...)
		add("globals", view.Globals...)
		add("routed by", view.RoutedBy)
		if node.Gives == Table {
			add("gives", "a table")
		}
		add("repartition added, since", view.AddedBecause)
		if view.OnError != "fail" {
			add("on_error", view.OnError)
		}
		fmt.Fprintf(out, "  %s\t%s\t%s\n", node.Kind, node.Name, strings.Join(details, "; "))
	}
}

func dotted(path []string) string {
	names := slices.Clone(path)
	for i, name := range names {
		names[i] = strings.NewReplacer(".", `\.`, `\`, `\\`).Replace(name)
	}
	return strings.Join(names, ".")
}

func describeStore(store *Store) string {
	text := "changelog " + store.Changelog
	if store.Options.TTL > 0 {
		text += "; ttl " + store.Options.TTL.String()
	}
	if store.Options.WallClock {
		text += "; clock wall"
	}
	if store.Options.Version > 1 {
		text += fmt.Sprintf("; version %d", store.Options.Version)
	}
	if how := store.Options.Migration.Name; how != "" {
		text += "; migration " + how
	}
	return text
}
