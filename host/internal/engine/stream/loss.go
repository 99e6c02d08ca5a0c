package stream

import (
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// AcceptLoss returns an error that stops the application because topic has lost data, unless accept.data.loss covers
// the topic. goingOn tells the user what accepting the loss would do.
func (e *Environment) AcceptLoss(topic, loss, goingOn string) error {
	if !e.Settings.AcceptsLoss(topic) {
		return fmt.Errorf("%s\n  %s, start once with --set accept.data.loss=%s\n  to start over with no state, run `wasmstreams reset`", loss, goingOn, topic)
	}
	e.Log.Warn("Going on after a loss, as accept.data.loss says", "loss", loss)
	return nil
}

// AcceptChangelogLoss is AcceptLoss for the changelog of a store.
func (e *Environment) AcceptChangelogLoss(store, topic, loss string) error {
	return e.AcceptLoss(topic, fmt.Sprintf("store %q cannot be restored: its changelog %s", store, loss),
		"local copies are kept: to write them back, stop every instance and run `wasmstreams repair` on each\n  to drop them and go on with what the changelog holds")
}

// checkChangelogs checks a task's changelogs for lost records, and returns what to expect of each from now on, by
// topic. It must run before a local store is changed, because after a loss that may be the only copy.
func (m *TaskManager) checkChangelogs(states *task.StateManager, inputs []topiclog.Partition, o *opening) (map[string]commits.Changelog, error) {
	changelogs := map[string]commits.Changelog{}
	for _, store := range states.Stores {
		p := store.Changelog
		extent := o.extents[p.Topic]
		expected := o.commits.Changelog(inputs, store, extent)
		if loss := expected.Loss(p, extent); loss != "" {
			if expected.Guessed {
				loss += "\n  only this instance's copy says so: if the application was reset since this instance last ran, delete its state.dir"
			}
			if err := m.env.AcceptChangelogLoss(store.ID.Name, p.Topic, p.String()+" "+loss); err != nil {
				return nil, err
			}
		}
		if extent.ID == "" {
			return nil, deletedWhileRunning(p.Topic)
		} else if _, exists := extent.Partitions[p.Number]; !exists {
			return nil, fmt.Errorf("the changelog %s has no partition %d any more; run `wasmstreams reset`", p.Topic, p.Number)
		}
		changelogs[p.Topic] = expected.After(p, extent)
	}
	return changelogs, nil
}

func deletedWhileRunning(topic string) error {
	return fmt.Errorf("the topic %s was deleted while the application ran\n  start again, which creates it", topic)
}

// judgeMisplaced decides whether a task.MisplacedKey error is fatal, and returns other errors unchanged. It first asks
// whether the topic has gained partitions, since most producers move keys at once, before this instance knows.
func (m *TaskManager) judgeMisplaced(err error) error {
	misplaced, is := errors.AsType[*task.MisplacedKey](err)
	if !is {
		return err
	}
	source := misplaced.Source
	var topics map[string]topiclog.Topic
	if err := m.env.Cluster.Persist(m.ctx, "looking up topic "+misplaced.Topic, func() (err error) {
		topics, err = m.env.Cluster.Topics(m.ctx, misplaced.Topic)
		return err
	}); err != nil {
		return err
	}
	switch count := topics[misplaced.Topic].Partitions; {
	case count > misplaced.Count:
		return source.PartitionsChanged(misplaced.Topic, misplaced.Count, count)
	case source.Placement.Required:
		return misplaced
	}
	m.creator.taskContext.Placements.Excuse(source)
	return nil
}
