package stream

import (
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
)

func TestACommitWithNoTransactionKeepsItsOrder(t *testing.T) {
	r := newRig(t, "processing.guarantee=at_least_once")
	s := r.start("p", group.Assignment{Active: onlyTask})
	r.write(1)
	r.writes = nil
	r.requireCounts(s, 1)
	if want := []string{"out", "a-counts-changelog", "a-task-commits", "offsets"}; !slices.Equal(r.writes, want) {
		t.Errorf("got %v, want %v", r.writes, want)
	}
}

func TestAnIdleTaskCommitsNothing(t *testing.T) {
	r := newRig(t)
	s := r.start("p", group.Assignment{Active: onlyTask})
	r.write(1)
	r.requireCounts(s, 1)
	r.writes = nil
	r.requireCounts(s, 1)
	if r.writes != nil {
		t.Errorf("it wrote %v", r.writes)
	}
}

func TestOnlyTheFirstResultsAfterAStartAreCommittedEarly(t *testing.T) {
	for interval, want := range map[string]int{"100": 1, "5000": 0} {
		r := newRig(t, "commit.interval.ms="+interval)
		s := r.start("p", group.Assignment{Active: onlyTask})
		committedSoon := func() int {
			before := len(r.counts)
			r.write(1)
			r.elapsed += hurriedCommitInterval
			r.work(s)
			return len(r.counts) - before
		}
		first := committedSoon()
		r.elapsed += hurrySpell
		r.requireCounts(s, 1)
		if later := committedSoon(); first != want || later != 0 {
			t.Errorf("every %s ms: %d results came early at first, and %d later", interval, first, later)
		}
	}
}

func TestARebalanceAbortsNothing(t *testing.T) {
	r := newRig(t)
	s := r.start("p", group.Assignment{Active: onlyTask})
	r.write(2)
	r.work(s)
	r.generation++
	r.requireCounts(s, 2)
	if aborts := s.thread.env.Stats.Aborts.Load(); aborts != 0 {
		t.Errorf("%d aborts", aborts)
	}
}

func TestACommitOfUnknownOutcomeCountsOnce(t *testing.T) {
	for _, request := range []memory.Request{memory.Produce, memory.CommitOffsets, memory.EndTransaction} {
		for name, arrives := range map[string]bool{"the request is lost": false, "the reply is lost": true} {
			t.Run(string(request)+"/"+name, func(t *testing.T) {
				r := newRig(t)
				s := r.start("p", group.Assignment{Active: onlyTask})
				r.write(2)
				r.work(s)
				sound := r.fault
				r.fault = func(sent memory.Request, serve func() error) error {
					if sent != request {
						return serve()
					}
					r.fault = sound
					if arrives {
						check(t, serve())
					}
					return memory.ErrNoAnswer
				}
				check(t, s.Commit(false))
				r.write(1)
				r.requireCounts(s, 3)
				if aborts := s.thread.env.Stats.Aborts.Load(); aborts != 1 {
					t.Errorf("%d aborts, want 1", aborts)
				}
			})
		}
	}
}

func TestATaskIsCommittedBeforeItIsHandedOver(t *testing.T) {
	r := newRig(t)
	old, standby := r.start("old", group.Assignment{Active: onlyTask}), r.start("new", group.Assignment{Standby: onlyTask})
	r.write(2)
	r.work(old)
	check(t, old.Assign(group.Assignment{}))
	r.work(standby)
	restored := standby.thread.env.Stats.RestoredRecords.Load()

	check(t, standby.Assign(group.Assignment{Active: onlyTask}))
	r.write(1)
	r.requireCounts(standby, 3)
	if after := standby.thread.env.Stats.RestoredRecords.Load(); restored != 1 || after != restored {
		t.Errorf("it read %d changelog records as a standby and %d in all, want 1 and no more", restored, after)
	}
}

func TestALostTaskTakesItsUncommittedWorkWithIt(t *testing.T) {
	r := newRig(t)
	s := r.start("p", group.Assignment{Active: onlyTask})
	r.write(2)
	r.work(s)
	check(t, s.Assign(group.Assignment{Epoch: 1}))
	r.requireCounts(s, 0)
	check(t, s.Assign(group.Assignment{Epoch: 1, Active: onlyTask}))
	r.requireCounts(s, 2)
}

func TestANewProcessFencesItsPredecessor(t *testing.T) {
	r := newRig(t)
	old := r.start("p", group.Assignment{Active: onlyTask})
	r.write(2)
	r.work(old)
	r.requireCounts(r.start("p", group.Assignment{Active: onlyTask}), 2)
}

func TestATaskGoesOnWhenTheGroupsOffsetsHaveExpired(t *testing.T) {
	r := newRig(t)
	old := r.start("old", group.Assignment{Active: onlyTask})
	r.write(2)
	r.requireCounts(old, 2)
	check(t, old.Close())
	r.broker.ExpireOffsets()
	r.write(1)
	r.requireCounts(r.start("new", group.Assignment{Active: onlyTask}), 3)
}
