package plan

import "slices"

// Heirs maps the ID of a subtopology in one plan to the ID of its heir: the subtopology in the next plan that can take
// over its tasks.
type Heirs map[int]int

// HeirsIn finds the heirs in next. An heir shares an input with the subtopology that it succeeds, and has no input or
// changelog that another subtopology had. So it cannot conflict with any other task of p, on any instance.
func (p *Plan) HeirsIn(next *Plan) Heirs {
	heirs := Heirs{}
	for _, sub := range p.Subtopologies {
		at := slices.IndexFunc(next.Subtopologies, func(heir *Subtopology) bool {
			return slices.ContainsFunc(heir.Sources, sub.sharesTopicWith) &&
				!slices.ContainsFunc(p.Subtopologies, func(other *Subtopology) bool { return other != sub && other.isInTheWay(heir, sub) })
		})
		if at >= 0 {
			heirs[sub.ID] = at
		}
	}
	return heirs
}

func (s *Subtopology) sharesTopicWith(source *Node) bool {
	return slices.ContainsFunc(s.Sources, func(own *Node) bool { return sharesTopic(own, source) })
}

// isInTheWay reports whether s may have an input or a changelog that heir needs when it takes over from forerunner.
func (s *Subtopology) isInTheWay(heir, forerunner *Subtopology) bool {
	hasPattern := func(source *Node) bool { return source.Pattern != nil }
	return slices.ContainsFunc(heir.Sources, func(source *Node) bool {
		// A pattern that is new may overlap any other.
		isNew := hasPattern(source) && !slices.ContainsFunc(forerunner.Sources, func(old *Node) bool { return hasPattern(old) && old.Input() == source.Input() })
		return s.sharesTopicWith(source) || isNew && slices.ContainsFunc(s.Sources, hasPattern)
	}) || slices.ContainsFunc(heir.Stores, func(store *Store) bool {
		return slices.ContainsFunc(s.Stores, func(own *Store) bool { return own.Changelog == store.Changelog })
	})
}

// Of returns the task that id becomes under the next plan, whose layout is given.
func (h Heirs) Of(id TaskID, layout Layout) (heir TaskID, found bool) {
	sub, found := h[id.Subtopology]
	return TaskID{Subtopology: sub, Partition: id.Partition}, found && id.Partition < layout.Tasks[sub]
}

// All is Of for a list, and leaves out the tasks that end.
func (h Heirs) All(ids []TaskID, layout Layout) (heirs []TaskID) {
	for _, id := range ids {
		if heir, found := h.Of(id, layout); found {
			heirs = append(heirs, heir)
		}
	}
	slices.SortFunc(heirs, TaskID.Compare)
	return heirs
}

// IsFedBy reports whether the subtopology gets records from an input topic, directly or through repartitions.
func (s *Subtopology) IsFedBy(topic string) bool {
	senders := func(sub *Subtopology) (subs []*Subtopology) {
		for _, source := range sub.Sources {
			for _, sender := range source.Senders {
				subs = append(subs, sender.Subtopology)
			}
		}
		return subs
	}
	return slices.ContainsFunc(ancestorsFirst([]*Subtopology{s}, senders), func(sub *Subtopology) bool {
		return slices.ContainsFunc(sub.Sources, func(source *Node) bool { return !source.Repartition && source.Reads(topic) })
	})
}

// DeadEndsIn lists the repartitions whose records reach no topic and no store that next writes.
func (p *Plan) DeadEndsIn(next *Plan) (topics []string) {
	for _, topic := range p.Repartitions {
		reached := p.Downstream(func(n *Node) bool { return n == p.Source(topic).Children[0].To })
		matters := slices.ContainsFunc(p.Subtopologies, func(sub *Subtopology) bool {
			return slices.ContainsFunc(sub.Nodes, func(n *Node) bool {
				keepsStore := slices.ContainsFunc(n.Stores, func(index int) bool {
					return slices.Contains(next.config.ChangelogTopics(), sub.Stores[index].Changelog)
				})
				return reached[n.ID] && (keepsStore || n.Kind == Sink && (n.Topic == "" || next.SinkMayWrite(n.Topic)))
			})
		})
		if !matters && next.Source(topic) == nil {
			topics = append(topics, topic)
		}
	}
	return topics
}
