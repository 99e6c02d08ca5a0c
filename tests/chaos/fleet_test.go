//go:build ci

package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	usualSize = 3
	// pastSession is longer than the pipeline's session.timeout.ms.
	pastSession = 3500 * time.Millisecond
)

// fleet is the instances of one application.
type fleet struct {
	t         *testing.T
	env       *harness.Env
	pipeline  string
	guarantee string
	random    *rand.Rand
	instances []*instance
	named     int
	// awaitFeed returns once the records of this round are written.
	awaitFeed func() error
}

// instance reaches a lone broker through a proxy of its own, and a larger cluster directly.
type instance struct {
	name    string
	brokers string
	proxy   *proxy.Proxy
	process *harness.Process
}

type fault struct {
	name  string
	apply func(*fleet, *instance)
}

var instanceFaults = []fault{
	{"kill -9", (*fleet).kill},
	{"freeze", (*fleet).freeze},
	{"delete state", (*fleet).deleteState},
	{"scale up", (*fleet).scaleUp},
	{"scale down", (*fleet).scaleDown},
}

func newFleet(t *testing.T, brokers, guarantee string, source rand.Source) *fleet {
	env := harness.NewOn(t, brokers)
	env.CreateTopics(4, "in", "copy", "out")
	return &fleet{t: t, env: env, pipeline: env.Pipeline(pipelineText), guarantee: guarantee, random: rand.New(source)}
}

// plan deals shuffled decks, so that even a short run has every kind of fault.
// Only every fifth deck has the slow ones. A count of zero is one deck.
func (f *fleet) plan(count int, quick []fault, slow ...fault) (plan []fault) {
	whole := len(quick) + len(slow)
	count = cmp.Or(count, whole)
	for deal := 0; len(plan) < count; deal++ {
		deck := slices.Clone(quick)
		if deal%5 == 0 && count >= whole {
			deck = append(deck, slow...)
		}
		f.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		plan = append(plan, deck...)
	}
	return plan[:count]
}

func (f *fleet) pause(most time.Duration) { time.Sleep(time.Duration(f.random.Int64N(int64(most)))) }

func (f *fleet) add() {
	f.named++
	in := &instance{name: fmt.Sprint(f.named), brokers: f.env.Brokers}
	if !strings.Contains(in.brokers, ",") {
		in.proxy = proxy.New(f.t, in.brokers)
		in.brokers = in.proxy.Address
	}
	f.instances = append(f.instances, in)
	f.start(in)
}

func (f *fleet) remove(in *instance) {
	in.process.Stop()
	f.instances = slices.DeleteFunc(f.instances, func(other *instance) bool { return other == in })
}

// start waits, since an instance that finds no broker as it starts is meant to exit.
func (f *fleet) start(in *instance) {
	in.process = f.env.Start(in.name, f.pipeline, "--set", "bootstrap.servers="+in.brokers, "--set", "processing.guarantee="+f.guarantee)
	in.process.WaitForLog("Started")
}

func (f *fleet) requireAlive() {
	for _, in := range f.instances {
		if in.process.Exited() {
			f.t.Fatalf("instance %s has exited by itself", in.name)
		}
	}
}

// kill brings the instance back within its session, or now and then after it.
func (f *fleet) kill(in *instance) {
	in.process.Kill()
	if f.random.IntN(3) == 0 {
		time.Sleep(pastSession)
	}
	f.start(in)
}

func (f *fleet) freeze(in *instance) {
	in.process.Signal(syscall.SIGSTOP)
	time.Sleep(pastSession)
	f.pause(2 * time.Second)
	in.process.Signal(syscall.SIGCONT)
}

func (f *fleet) deleteState(in *instance) {
	in.process.Kill()
	harness.Check(f.t, os.RemoveAll(f.env.StateDir(in.name)))
	f.start(in)
}

// scaleUp and scaleDown keep the fleet within one of its usual size.
func (f *fleet) scaleUp(spare *instance) {
	if f.add(); len(f.instances) > usualSize+1 {
		f.remove(spare)
	}
}

func (f *fleet) scaleDown(in *instance) {
	if f.remove(in); len(f.instances) < usualSize-1 {
		f.add()
	}
}

// cut drops connections a few times in passing, and then for up to more than a session.
func (f *fleet) cut(in *instance) {
	for _, outage := range []time.Duration{1, 1, 1, pastSession + time.Second} {
		f.pause(200 * time.Millisecond)
		in.proxy.Cut()
		f.pause(outage)
		in.proxy.Mend()
	}
}
