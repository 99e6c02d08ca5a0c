package group

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// world is a model of a group: processes that obey the assignor at once.
type world struct {
	t          rapid.TB
	tasks      []taskSpec
	policy     policy
	processes  []*process
	generation int32
	started    int
}

type process struct {
	subscription
	// disk maps tasks to positions.
	disk map[plan.TaskID]int64
}

// newWorld takes, for each subtopology, its partitions and their changelogs'
// end, which is negative for a stateless one.
func newWorld(t rapid.TB, p policy, subtopologies ...[2]int) *world {
	w := &world{t: t, policy: p}
	for s, sub := range subtopologies {
		for partition := range int32(sub[0]) {
			w.tasks = append(w.tasks, taskSpec{id: task(s, partition), stateful: sub[1] >= 0, end: int64(max(sub[1], 0))})
		}
	}
	return w
}

func task(subtopology int, partition int32) plan.TaskID {
	return plan.TaskID{Subtopology: subtopology, Partition: partition}
}

func (w *world) start(threads int) *process {
	p := &process{disk: map[plan.TaskID]int64{}}
	p.Profile = profile{ProcessID: fmt.Sprint("p", w.started), Threads: threads}
	p.Generation = noGeneration
	w.started++
	w.processes = append(w.processes, p)
	return p
}

func (w *world) kill(i int) { w.processes = slices.Delete(w.processes, i, i+1) }

// catchUp brings every assigned task to its changelog's end.
func (w *world) catchUp() {
	ends := map[plan.TaskID]int64{}
	for _, spec := range w.tasks {
		if spec.stateful {
			ends[spec.id] = spec.end
		}
	}
	for _, p := range w.processes {
		for _, id := range slices.Concat(p.Held.Active, p.Held.Standby) {
			if end, ok := ends[id]; ok {
				p.disk[id] = end
			}
		}
		p.Restored = p.Held.Standby
	}
}

// write lengthens every changelog, which leaves state on disk behind.
func (w *world) write(records int64) {
	for i := range w.tasks {
		if w.tasks[i].stateful {
			w.tasks[i].end += records
		}
	}
	w.catchUp()
}

// rebalance checks what must hold of every assignment, and reports whether
// this one changed anything.
func (w *world) rebalance() (changed bool) {
	w.t.Helper()
	members := make([]subscription, len(w.processes))
	owners := map[plan.TaskID]int{}
	for i, p := range w.processes {
		members[i] = p.subscription
		members[i].Stored = slices.SortedFunc(maps.Keys(p.disk), plan.TaskID.Compare)
		for _, id := range members[i].Stored {
			members[i].Positions = append(members[i].Positions, p.disk[id])
		}
		for _, id := range p.Held.Active {
			owners[id] = i
		}
	}
	shares := assign(w.tasks, members, w.policy)

	placed, standbys := map[plan.TaskID]int{}, map[plan.TaskID]int{}
	for i, s := range shares {
		here := map[plan.TaskID]bool{}
		for _, id := range slices.Concat(s.Active, s.Standby) {
			if here[id] {
				w.t.Fatalf("process %d has task %v twice", i, id)
			}
			here[id] = true
		}
		for _, id := range slices.Concat(s.Active, slices.Concat(slices.Collect(maps.Values(s.Release))...)) {
			placed[id]++
			if owner, owned := owners[id]; owned && owner != i {
				w.t.Fatalf("task %v went to process %d while %d held it", id, i, owner)
			} else if !owned && !here[id] {
				w.t.Fatalf("task %v has no owner, yet is withheld", id)
			}
		}
		for _, id := range s.Standby {
			standbys[id]++
		}
		for _, released := range s.Release {
			for _, id := range released {
				if w.tasks[w.index(id)].stateful {
					standbys[id]-- // Its heir's.
				}
			}
		}
	}
	extra := 0
	for _, spec := range w.tasks {
		want := 0
		if spec.stateful {
			want = min(w.policy.Standbys, len(shares)-1)
		}
		if placed[spec.id] != 1 || standbys[spec.id] < want || !spec.stateful && standbys[spec.id] > 0 {
			w.t.Fatalf("task %v is placed %d times with %d standbys, want once with %d", spec.id, placed[spec.id], standbys[spec.id], want)
		}
		extra += standbys[spec.id] - want
	}
	if extra > w.policy.Warmups {
		w.t.Fatalf("%d warm-ups, want at most %d", extra, w.policy.Warmups)
	}

	w.generation++
	for i, p := range w.processes {
		w.checkHeirsAreReady(p, shares[i])
		changed = changed || !reflect.DeepEqual(p.Held, shares[i])
		p.Held, p.Generation = shares[i], w.generation
		p.Restored = slices.DeleteFunc(slices.Clone(p.Restored), func(id plan.TaskID) bool { return !slices.Contains(p.Held.Standby, id) })
	}
	return changed
}

func (w *world) index(id plan.TaskID) int {
	i, _ := slices.BinarySearchFunc(w.tasks, id, func(s taskSpec, id plan.TaskID) int { return s.id.Compare(id) })
	return i
}

func (w *world) checkHeirsAreReady(owner *process, s share) {
	for _, heir := range w.processes {
		for _, id := range s.Release[heir.Profile.ProcessID] {
			if lag := w.tasks[w.index(id)].end - heir.disk[id]; lag > w.policy.AcceptableLag && heir.disk[id] < owner.disk[id] {
				w.t.Fatalf("task %v is taken from its owner for a process that lags by %d", id, lag)
			}
		}
	}
}

// settle rebalances for as long as members would ask for it, and checks that
// the result is balanced and final. It returns how often tasks were released.
func (w *world) settle() (moves int) {
	w.t.Helper()
	for round := 0; ; round++ {
		if round > 3*len(w.tasks)+3 {
			w.t.Fatalf("no end after %d rebalances", round)
		}
		w.rebalance()
		w.catchUp()
		again := false
		for _, p := range w.processes {
			again = again || len(p.Held.Release) > 0 || len(p.Held.Warmup) > 0
			for _, released := range p.Held.Release {
				moves += len(released)
			}
		}
		if !again {
			break
		}
	}
	w.checkBalance()
	if w.rebalance() {
		w.t.Fatalf("a inPlace assignment changed")
	}
	return moves
}

func (w *world) checkBalance() {
	const all = -1
	threads, sizes := 0, map[int]int{all: len(w.tasks)}
	for _, spec := range w.tasks {
		sizes[spec.id.Subtopology]++
	}
	for _, p := range w.processes {
		threads += p.Profile.Threads
	}
	for _, p := range w.processes {
		counts := map[int]int{all: len(p.Held.Active)}
		for _, id := range p.Held.Active {
			counts[id.Subtopology]++
		}
		for s, size := range sizes {
			if off := counts[s]*threads - size*p.Profile.Threads; off <= -threads || off >= threads {
				w.t.Fatalf("%s, with %d of %d threads, runs %d of the %d tasks of subtopology %d",
					p.Profile.ProcessID, p.Profile.Threads, threads, counts[s], size, s)
			}
		}
	}
}

func drawWorld(t *rapid.T, processes, subtopologies, partitions, warmups *rapid.Generator[int]) *world {
	p := policy{
		Standbys:      rapid.IntRange(0, 2).Draw(t, "standbys"),
		Warmups:       warmups.Draw(t, "warm-ups"),
		AcceptableLag: rapid.SampledFrom([]int64{0, 100}).Draw(t, "acceptable lag"),
	}
	subs := make([][2]int, subtopologies.Draw(t, "subtopologies"))
	for s := range subs {
		subs[s] = [2]int{partitions.Draw(t, "partitions"), rapid.SampledFrom([]int{-1, 0, 50, 100000}).Draw(t, "end")}
	}
	w := newWorld(t, p, subs...)
	for range processes.Draw(t, "processes") {
		w.start(rapid.IntRange(1, 8).Draw(t, "threads"))
	}
	return w
}

// disturb applies random events, with rebalances that interrupt each other.
func (w *world) disturb(t *rapid.T, events int) {
	for range events {
		i := rapid.IntRange(0, len(w.processes)-1).Draw(t, "process")
		switch rapid.SampledFrom([]string{"start", "kill", "restart", "write", "catch up"}).Draw(t, "event") {
		case "start":
			w.start(rapid.IntRange(1, 8).Draw(t, "threads"))
		case "kill":
			if len(w.processes) > 1 {
				w.kill(i)
			}
		case "restart":
			w.processes[i].subscription = subscription{Profile: w.processes[i].Profile, Generation: noGeneration}
		case "write":
			w.write(1000)
		case "catch up":
			w.catchUp()
		}
		w.rebalance()
	}
}

func TestAssignorConvergesAfterAnyEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, rapid.IntRange(1, 8), rapid.IntRange(1, 6), rapid.IntRange(1, 16), rapid.IntRange(1, 3))
		for range 3 {
			w.disturb(t, rapid.IntRange(0, 8).Draw(t, "events"))
			w.settle()
		}
	})
}

// A full rapid.Check would take minutes at this size, so it takes a few examples.
func TestAssignorAtScale(t *testing.T) {
	for seed, shape := range [][2]int{{1, 5000}, {10, 500}, {50, 100}, {37, 135}} {
		rapid.Custom(func(draws *rapid.T) bool {
			w := drawWorld(draws, rapid.Just(100), rapid.Just(shape[0]), rapid.Just(shape[1]), rapid.Just(50))
			// Example takes a failure of its own T as a reason to draw again.
			w.t = t
			w.settle()
			w.disturb(draws, 4)
			w.settle()
			return true
		}).Example(seed)
	}
}

func TestScalingOutMovesOnlyWhatTheNewcomerTakes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, policy{Standbys: rapid.IntRange(0, 1).Draw(t, "standbys"), Warmups: 2},
			[2]int{rapid.IntRange(1, 60).Draw(t, "partitions"), 1000})
		for range rapid.IntRange(1, 6).Draw(t, "processes") {
			w.start(2)
		}
		w.settle()
		newcomer := w.start(2)
		if moves := w.settle(); moves != len(newcomer.Held.Active) {
			t.Fatalf("%d moves to give the newcomer %d tasks", moves, len(newcomer.Held.Active))
		}
	})
}

func TestDeadOwnersTasksGoToTheirStandbysAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, rapid.IntRange(2, 8), rapid.IntRange(1, 4), rapid.IntRange(1, 16), rapid.Just(2))
		w.policy.Standbys = max(w.policy.Standbys, 1)
		w.settle()
		w.write(1)
		victim := rapid.IntRange(0, len(w.processes)-1).Draw(t, "victim")
		orphans := w.processes[victim].Held.Active
		w.kill(victim)
		w.rebalance()
		for _, id := range orphans {
			spec := w.tasks[w.index(id)]
			if !slices.ContainsFunc(w.processes, func(p *process) bool {
				return slices.Contains(p.Held.Active, id) && p.disk[id] == spec.end
			}) {
				t.Fatalf("task %v is not running where its state is", id)
			}
		}
	})
}

func TestOrphanGoesToTheLeastLagging(t *testing.T) {
	w := newWorld(t, policy{Warmups: 2, AcceptableLag: 10}, [2]int{1, 1000})
	for _, position := range []int64{100, 900, 500, 2000} { // The last is from a changelog since recreated.
		w.start(1).disk[task(0, 0)] = position
	}
	w.rebalance()
	if len(w.processes[1].Held.Active) != 1 {
		t.Errorf("the process at 900 of 1000 has %+v", w.processes[1].Held)
	}
}

func TestStaleClaimLoses(t *testing.T) {
	claim := func(id string, generation int32) subscription {
		return subscription{Profile: profile{ProcessID: id, Threads: 1}, Generation: generation, Held: share{Active: taskList{task(0, 0)}}}
	}
	for winner, members := range [][]subscription{{claim("a", 5), claim("b", 4)}, {claim("a", 4), claim("b", 5)}} {
		shares := assign([]taskSpec{{id: task(0, 0)}}, members, policy{})
		if len(shares[winner].Active) != 1 || len(shares[1-winner].Active) != 0 {
			t.Errorf("member %d has the newer claim, and the shares are %+v", winner, shares)
		}
	}
}

func TestRestoredWarmupMovesThoughTheChangelogRunsAhead(t *testing.T) {
	w := newWorld(t, policy{Warmups: 2, AcceptableLag: 10}, [2]int{2, 1000})
	owner := w.start(1)
	w.settle()
	w.start(1)
	w.rebalance()
	w.catchUp()
	members := []subscription{owner.subscription, w.processes[1].subscription}
	members[0].Stored, members[0].Positions = owner.Held.Active, []int64{1500, 1500}
	members[1].Stored, members[1].Positions = members[1].Held.Warmup, []int64{1000}
	w.write(500)
	if shares := assign(w.tasks, members, w.policy); len(shares[0].Release["p1"]) != 1 {
		t.Errorf("the owner keeps %+v", shares[0])
	}
}

func TestStandbysFollowThreads(t *testing.T) {
	w := newWorld(t, policy{Standbys: 1, Warmups: 2}, [2]int{80, 1000})
	for _, threads := range []int{2, 2, 1, 3} {
		w.start(threads)
		w.settle()
	}
	for _, p := range w.processes {
		if got, want := len(p.Held.Standby), 10*p.Profile.Threads; got != want {
			t.Errorf("%s has %d standbys, want %d", p.Profile.ProcessID, got, want)
		}
	}
}

func BenchmarkAssign(b *testing.B) {
	w := newWorld(b, policy{Standbys: 1, Warmups: 2}, slices.Repeat([][2]int{{125, 100000}}, 40)...)
	members := make([]subscription, 100)
	for i := range members {
		members[i] = w.start(1 + i%4).subscription
	}
	for b.Loop() {
		assign(w.tasks, members, w.policy)
	}
}
