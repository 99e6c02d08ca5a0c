//go:build ci && linux

package chaos

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	usualSize     = 3
	faultsPerWave = 7
	// A wave with evictions stops the work for most of a minute, so few have any. One instance always stays.
	wavesPerEviction, evictionsPerWave = 32, usualSize - 1
)

// campaign runs one application through waves of faults. Those of a wave overlap, and the next wave waits for results.
type campaign struct {
	*application
	cluster  *cluster
	seed     uint64
	kinds    []fault
	settings []string
	// wanted is the newest code that was sent to the application. The fault that has theCode may use it.
	wanted stamps
	// running has every fault that has not ended.
	running sync.WaitGroup

	mu sync.Mutex
	// members are the instances that are meant to run, and spare is nil while there is one more than usual.
	members []*instance
	spare   *instance
	// taken holds what faults have to themselves, of each instance and, under nil, of the whole.
	taken  map[*instance]target
	begun  int
	counts map[string]*faultCount
}

// strike is one fault.
type strike struct {
	*campaign
	fault
	number int
	// victim is the instance that it harms, adds or sends a command to. It is nil for a fault of the cluster.
	victim *instance
	random *rand.Rand
	// linger lets the next wave come before the fault has ended.
	linger func()
}

func (s *strike) upTo(most time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(most)))
}

func (s *strike) waitBriefly() { s.sleep(300*time.Millisecond + s.upTo(2*time.Second)) }

func newCampaign(cluster *cluster, seed uint64, kinds []fault, settings ...string) *campaign {
	env := harness.NewOn(cluster.session, cluster.bootstrap())
	c := &campaign{
		// A join of tables is refused under at-least-once.
		application: newApplication(cluster.session, env, seed, !slices.Contains(settings, atLeastOnce)),
		cluster:     cluster, seed: seed, kinds: kinds, settings: settings,
		wanted: stamps{1, 1, 1}, taken: map[*instance]target{}, counts: map[string]*faultCount{},
	}
	for _, kind := range kinds {
		c.counts[kind.name] = &faultCount{}
	}
	return c
}

// run begins waves until that many faults have been seen to happen, or that much time has passed. Then it checks every result.
func (c *campaign) run(count int, limit time.Duration) {
	deadline := time.Now().Add(limit)
	c.notef("application %s, seed %d, settings %q, in %s", c.env.App, c.seed, c.settings, c.dir)
	all := c.newInstances()
	c.members, c.spare = slices.Clone(all[:usualSize]), all[usualSize]

	var background, writer sync.WaitGroup
	ctx, stop := context.WithCancel(c.ctx)
	defer func() {
		stop()
		if c.ctx.Err() != nil {
			c.logOpenTransactions()
			for _, in := range all {
				in.dumpGoroutines()
			}
		}
		c.running.Wait()
		writer.Wait()
		background.Wait()
	}()
	background.Go(func() { c.read(ctx) })
	background.Go(func() {
		for ; ctx.Err() == nil; c.sleep(lookInterval) {
			c.model.giveUpOn(time.Now().Add(-patience))
			c.requireGuarantee()
			for _, in := range all {
				in.requireAlive()
			}
		}
	})
	for _, in := range c.members {
		in.start()
	}
	writing, stopWriting := context.WithCancel(ctx)
	defer stopWriting()
	writer.Go(func() {
		for ticks := time.Tick(tickInterval); writing.Err() == nil; {
			c.writeTick(<-ticks, false)
		}
	})

	random := rand.New(rand.NewPCG(c.seed, 1))
	for wave, began := 0, time.Now(); c.figures().happened() < count && time.Now().Before(deadline); wave++ {
		// All the kinds of results have come for the input before the last wave, and payments for input after it.
		c.awaitPayments(time.Now())
		c.awaitResults(began, began)
		began = time.Now()
		c.notef("wave %d, after %d faults", wave+1, c.figures().happened())
		// The early ones give a short run each kind of eviction twice.
		c.runWave(random, wave%wavesPerEviction == 2 || wave == 4 || wave == 6)
	}
	c.running.Wait()
	stopWriting()
	writer.Wait()
	c.finish()
}

func (c *campaign) newInstances() (all []*instance) {
	pipeline, _ := c.writeFiles("first", c.wanted)
	for i := range usualSize + 1 {
		in := c.newInstance(fmt.Sprint(i+1), pipeline, c.settings)
		if c.counts["disk full"] != nil {
			in.mountDisk()
		}
		all = append(all, in)
	}
	return all
}

// finish requires every result, and then that nothing more comes.
func (c *campaign) finish() {
	c.writeLastTick()
	ever := time.Now().Add(time.Hour)
	c.awaitResults(ever, ever)
	for _, in := range c.members {
		in.stop()
	}
	c.awaitEnd()
	c.model.giveUpOn(ever)
	c.requireGuarantee()
}

func (c *campaign) requireGuarantee() {
	if slices.Contains(c.settings, atLeastOnce) {
		harness.Check(c, c.model.verdict(lost))
	} else {
		harness.Check(c, c.model.verdict(lost, repeated, wrong))
	}
}

// runWave returns when each of its faults has ended, or lingers.
func (c *campaign) runWave(random *rand.Rand, evicts bool) {
	var wave sync.WaitGroup
	// A change dies with the instance that was asked for it, so most waves leave that one's process alone.
	sparesProposer := random.IntN(4) > 0
	for i := range faultsPerWave {
		s := c.choose(random, evicts && i < evictionsPerWave, sparesProposer)
		if s == nil {
			continue
		}
		wave.Add(1)
		s.linger = sync.OnceFunc(wave.Done)
		c.running.Go(s.run)
	}
	wave.Wait()
}

// choose takes the target of the kind that is furthest behind its share, give or take, of those that can run now.
func (c *campaign) choose(random *rand.Rand, evicts, sparesProposer bool) *strike {
	c.mu.Lock()
	defer c.mu.Unlock()
	var chosen *strike
	var least float64
	for _, kind := range c.kinds {
		victims := c.victims(kind, sparesProposer)
		if kind.evicts != evicts || len(victims) == 0 {
			continue
		}
		// Even a short run has every kind, since the rare ones get their first two turns early.
		tried := float64(c.counts[kind.name].Tried)
		share := (tried + 2*random.Float64()) / kind.weight
		if tried < 2 {
			share = tried - 2 + random.Float64()
		}
		// A change needs an instance that no other fault of the wave has taken, so it goes first.
		if kind.takes == theCode {
			share -= math.MaxInt32
		}
		if chosen == nil || share < least {
			chosen, least = &strike{campaign: c, fault: kind, victim: victims[random.IntN(len(victims))]}, share
		}
	}
	if chosen != nil {
		c.begun++
		c.counts[chosen.name].Tried++
		chosen.number, chosen.random = c.begun, rand.New(rand.NewPCG(random.Uint64(), 0))
		chosen.toggleTargets()
	}
	return chosen
}

const ofAnInstance = aProcess | aLink

// victims lists those that the kind could have now.
func (c *campaign) victims(kind fault, sparesProposer bool) []*instance {
	switch {
	case c.taken[nil]&kind.takes != 0:
		return nil
	case kind.takes == theCluster:
		return []*instance{nil}
	case kind.takes == theSize && c.spare != nil:
		return []*instance{c.spare}
	case kind.takes == theSize, kind.takes&theSize != 0 && c.spare != nil:
		return nil
	}
	needs := kind.takes & ofAnInstance
	if kind.takes == theCode {
		needs = aProcess
	} else if needs&aProcess != 0 && sparesProposer {
		needs |= theCode
	}
	return slices.DeleteFunc(slices.Clone(c.members), func(in *instance) bool { return c.taken[in]&needs != 0 })
}

// toggleTargets takes the strike's targets, or gives them back.
func (s *strike) toggleTargets() {
	s.taken[nil] ^= s.takes &^ ofAnInstance
	s.taken[s.victim] ^= s.takes & (ofAnInstance | theCode)
}

func (s *strike) run() {
	defer s.linger()
	s.sleep(s.upTo(1500 * time.Millisecond))
	_, lastResult := s.model.latest()
	atWork, title := time.Since(lastResult) < 2*time.Second, fmt.Sprintf("fault %d: %s", s.number, s.name)
	if s.victim != nil {
		title += ", at instance " + s.victim.name
	}
	if s.takes&ofAnInstance != 0 {
		atWork = atWork && s.victim.runsTasks()
	}
	s.notef("%s", title)
	began := time.Now()
	happened := s.apply(s)
	s.journal.Printf("%s, has ended after %v", title, time.Since(began).Round(time.Millisecond))
	if !happened {
		s.notef("%s, was not seen to happen, and does not count", title)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.toggleTargets()
	if s.victim == s.spare && s.takes == theSize {
		s.members, s.spare = append(s.members, s.victim), nil
	} else if s.takes&theSize != 0 {
		s.members, s.spare = slices.DeleteFunc(s.members, func(in *instance) bool { return in == s.victim }), s.victim
	}
	if count := s.counts[s.name]; happened {
		count.Happened++
		if atWork {
			count.AtWork++
		}
	}
}
