package driver

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const (
	start      = 1_000_000
	largeCache = 64 << 20
	clockwork  = "plugins: {clockwork: {source: testdata/clockwork}}\n"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, yaml string, sets ...string) *app.Pipeline {
	t.Helper()
	cfg, err := config.Parse("pipeline.yaml", []byte("settings: {application.id: a, bootstrap.servers: embedded}\n"+yaml), sets)
	check(t, err)
	pipeline, err := app.Load(t.Context(), cfg, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, pipeline.Close()) })
	return pipeline
}

func openDB(t testing.TB, cacheBytes int64) *state.DB {
	db, err := state.Open(nil, cacheBytes, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// drive lends use a new Driver.
func drive(t testing.TB, pipeline *app.Pipeline, db *state.DB, use func(*Driver)) {
	t.Helper()
	d, err := newOnNetwork(t.Context(), pipeline, db, start, &network{fetchLimit: math.MaxInt, writesLeft: -1})
	check(t, err)
	defer func() { check(t, d.Close()) }()
	use(d)
}

// input has the value {"n": n}, unless it is a tombstone or garbage.
type input struct {
	topic, key         string
	n, time            int64
	tombstone, garbage bool
}

func write(t testing.TB, d *Driver, inputs ...input) {
	for _, in := range inputs {
		record := &kgo.Record{Topic: in.topic, Partition: -1, Timestamp: time.UnixMilli(in.time), Value: fmt.Appendf(nil, `{"n":%d}`, in.n)}
		if in.key != "" {
			record.Key = []byte(in.key)
		}
		if in.tombstone {
			record.Value = nil
		} else if in.garbage {
			record.Value = []byte("{")
		}
		check(t, d.Write(record))
	}
}

// randomInputs numbers its records from 1, with times that mostly rise.
func randomInputs(random *rand.Rand, count int, topics ...string) (inputs []input) {
	var now int64
	for n := range int64(count) {
		in := input{topic: topics[random.IntN(len(topics))], key: string(rune('a' + random.IntN(5))), n: n + 1}
		now += random.Int64N(4)
		in.time = now
		if random.IntN(4) == 0 {
			in.time = max(0, now-random.Int64N(25))
		}
		inputs = append(inputs, in)
	}
	return inputs
}

func step(t testing.TB, d *Driver) bool {
	t.Helper()
	worked, err := d.step(t.Context())
	check(t, err)
	return worked
}

func values(d *Driver, topic string) (all []string) {
	for _, record := range d.Records(topic) {
		all = append(all, string(record.Value))
	}
	return all
}

// network can hold writes back, and kill the instance between any two of them.
type network struct {
	memory.Direct
	fetchLimit int
	// choose, if set, makes writes linger, and then picks the partition whose next record goes alone.
	choose func(partitions int) int
	// writesLeft is negative for an instance that is not to die.
	writesLeft int
}

func networkOf(d *Driver) *network { return d.network.(*network) }

func (n *network) FetchLimit() int { return n.fetchLimit }

func (n *network) Lingers() bool { return n.choose != nil }

func (n *network) NextBatch(waiting []int) (index, count int) {
	if n.choose == nil {
		return n.Direct.NextBatch(waiting)
	}
	return n.choose(len(waiting)), 1
}

type killed struct{}

func (n *network) Call(_ context.Context, request memory.Request, serve func() error) error {
	if request != memory.Describe {
		n.writesLeft--
		if n.writesLeft == -1 {
			panic(killed{})
		}
	}
	return serve()
}

// killAfter runs work, and kills the instance once it has made that many writes, or else
// when work ends. It starts a new instance, and reports whether work was cut short.
func killAfter(t testing.TB, d *Driver, writes int, losesDisk bool, work func()) (cutShort bool) {
	t.Helper()
	networkOf(d).writesLeft = writes
	func() {
		defer func() {
			cause := recover()
			cutShort = cause == (killed{})
			if cause != nil && !cutShort {
				panic(cause)
			}
		}()
		work()
	}()
	networkOf(d).writesLeft = -1
	d.plugins.Close()
	check(t, d.globals.Close())
	check(t, d.db.Restart())
	check(t, d.start(t.Context(), losesDisk))
	return cutShort
}

func kill(t testing.TB, d *Driver, losesDisk bool) { killAfter(t, d, -1, losesDisk, func() {}) }
