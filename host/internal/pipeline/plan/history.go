package plan

import "slices"

// History is what an application's commits say about how its state was partitioned. The planner uses it so that it
// never separates keys from existing state, unless the file asks for that. The zero History is for a new application.
type History struct {
	// Inputs lists, for each changelog, the topics whose tasks had that store.
	Inputs map[string][]string
	// Filled holds the changelogs that are not empty.
	Filled map[string]bool
	// Routes holds, for each repartition that has been read, its Route as text.
	Routes map[string]string
}

// fedBy reports whether one of the changelogs belonged to a task that read one of topics.
func (h History) fedBy(changelogs, topics []string) bool {
	return slices.ContainsFunc(changelogs, func(changelog string) bool {
		return slices.ContainsFunc(h.Inputs[changelog], func(input string) bool { return slices.Contains(topics, input) })
	})
}

func (h History) anyFilled(changelogs []string) bool {
	return slices.ContainsFunc(changelogs, func(changelog string) bool { return h.Filled[changelog] })
}
