//go:build ci

package upgrade

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// These are as in testdata/pipeline.yaml. Times are in milliseconds.
const (
	sessionGap   = 5_000
	minute       = 60_000
	quarter      = 15 * minute
	payableAfter = 20_000

	// original and swapped name the builds of the plugin.
	original, swapped = "original", "swapped"

	customers = 30
	// unreadable is the value of an order that becomes a dead letter.
	unreadable = "{not JSON"
)

var countries = []string{"AR", "BR", "CA", "DE", "ES", "FR", "GB"}

type order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Cents    int64  `json:"cents"`

	time    int64
	country string
	// paidAt is 0 for an order that is never paid.
	paidAt int64
	// A repeat has the id of an order that came shortly before.
	repeat bool
	// afterSwaps says that it was sent once both plugins had been swapped.
	afterSwaps bool
}

// shop makes the input, and works out from that alone what the pipeline must give.
type shop struct {
	random *rand.Rand
	now    int64
	orders []order
	// swapped becomes the afterSwaps of new orders.
	swapped    bool
	unreadable int
}

func newShop() *shop {
	// The input must be too young for the broker's retention, and lie in the past throughout.
	start := time.Now().Add(-2 * time.Hour).UnixMilli()
	return &shop{random: rand.New(rand.NewPCG(1, 2)), now: start - start%quarter + 14*minute}
}

func (s *shop) customers() (records []*kgo.Record) {
	for i := range customers {
		records = append(records, harness.Record(fmt.Sprint("c", i), fmt.Sprintf(`{"country":%q}`, countries[i%len(countries)])))
	}
	return records
}

// trade returns the records of the next span of time, each topic's in order of time. A payment may follow its order by
// more than the join allows, and may come in a later call.
func (s *shop) trade(span time.Duration) (orders, payments []*kgo.Record) {
	from, first := s.now, len(s.orders)
	s.now += span.Milliseconds()
	for at := from; at < s.now; at += 1 + s.random.Int64N(200) {
		customer := s.random.IntN(customers)
		o := order{ID: fmt.Sprint("o", len(s.orders)), Customer: fmt.Sprint("c", customer), Cents: s.random.Int64N(10_000), country: countries[customer%len(countries)]}
		switch luck := s.random.IntN(10); {
		case luck == 0 && len(s.orders) > 20:
			earlier := s.orders[len(s.orders)-1-s.random.IntN(20)]
			o.ID, o.Customer, o.Cents, o.country, o.repeat = earlier.ID, earlier.Customer, earlier.Cents, earlier.country, true
		case luck < 7:
			// Whichever copy of an order passes, a payment is clearly in time or clearly not.
			o.paidAt = at + 8_000 + s.random.Int64N(10_000)
		case luck == 7:
			o.paidAt = at + payableAfter + 10_000
		}
		o.time, o.afterSwaps = at, s.swapped
		s.orders = append(s.orders, o)
	}
	for i, o := range s.orders {
		if i >= first {
			value, _ := json.Marshal(o)
			orders = append(orders, &kgo.Record{Key: fmt.Append(nil, "till", i%16), Value: value, Timestamp: time.UnixMilli(o.time)})
		}
		if o.paidAt >= from && o.paidAt < s.now {
			payments = append(payments, &kgo.Record{Key: []byte(o.ID), Value: fmt.Append(nil, o.paidAt), Timestamp: time.UnixMilli(o.paidAt)})
		}
	}
	slices.SortStableFunc(payments, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	s.unreadable++
	return append(orders, &kgo.Record{Key: []byte("till0"), Value: []byte(unreadable), Timestamp: time.UnixMilli(s.now - 1)}), payments
}

// total is a result of an aggregate.
type total struct {
	Key   string `json:"-"`
	Start int64  `json:"window_start"`
	End   int64  `json:"window_end"`
	N     int64  `json:"n"`
	Cents int64  `json:"cents"`
}

// totals adds up the orders that group puts together.
func (s *shop) totals(group func(order) total) (all []total) {
	sums := map[total]total{}
	for _, o := range s.orders {
		g := group(o)
		sums[g] = total{g.Key, g.Start, g.End, sums[g].N + 1, sums[g].Cents + o.Cents}
	}
	for _, sum := range sums {
		all = append(all, sum)
	}
	return all
}

func tumbling(key string, at, size int64) total {
	return total{Key: key, Start: at - at%size, End: at - at%size + size}
}

func (s *shop) sessions() (all []total) {
	latest := map[string]int{}
	for _, o := range s.orders {
		i, found := latest[o.Customer]
		if !found || o.time-all[i].End > sessionGap {
			i, latest[o.Customer] = len(all), len(all)
			all = append(all, total{Key: o.Customer, Start: o.time})
		}
		all[i].End, all[i].N, all[i].Cents = o.time, all[i].N+1, all[i].Cents+o.Cents
	}
	return all
}

// expectResults compares all that the outputs hold, from both releases, with the model. Every window must have closed.
func (s *shop) expectResults(t *testing.T, env *harness.Env) {
	t.Helper()
	for topic, want := range map[string][]total{
		"minutes":  s.totals(func(o order) total { return tumbling(o.country, o.time, minute) }),
		"quarters": s.totals(func(o order) total { return tumbling("world", o.time, quarter) }),
		"sessions": s.sessions(),
	} {
		expectSame(t, topic, readTotals(t, env, topic), want)
	}
	s.expectRunningTotals(t, env)
	s.expectNumbered(t, env)
	s.expectPaid(t, env)
	expectSame(t, "dead-letters", harness.Values(env.Read("dead-letters")), slices.Repeat([]string{unreadable}, s.unreadable))
}

func readTotals(t *testing.T, env *harness.Env, topic string) (all []total) {
	for _, record := range env.Read(topic) {
		result := total{Key: string(record.Key)}
		harness.Check(t, json.Unmarshal(record.Value, &result))
		all = append(all, result)
	}
	return all
}

func (s *shop) expectRunningTotals(t *testing.T, env *harness.Env) {
	latest := map[string]total{}
	for _, update := range readTotals(t, env, "totals") {
		if before := latest[update.Key]; update.N != before.N+1 {
			t.Errorf("totals: %+v follows %+v", update, before)
			return
		}
		latest[update.Key] = update
	}
	for _, want := range s.totals(func(o order) total { return total{Key: o.Customer} }) {
		if latest[want.Key] != want {
			t.Errorf("totals: got %+v, want %+v", latest[want.Key], want)
		}
	}
}

// expectNumbered requires each order to have met the plugins that were live when it was sent.
func (s *shop) expectNumbered(t *testing.T, env *harness.Env) {
	type numbered struct {
		ID        string
		Time, Fee int64
		By        string
	}
	var got, want []numbered
	counts := map[string]int{}
	for _, record := range env.Read("numbered") {
		var result struct {
			numbered
			Number int
		}
		harness.Check(t, json.Unmarshal(record.Value, &result))
		if result.Number != counts[string(record.Key)]+1 {
			t.Errorf("numbered: %s follows number %d", record.Value, counts[string(record.Key)])
		}
		counts[string(record.Key)], result.Time = result.Number, record.Timestamp.UnixMilli()
		got = append(got, result.numbered)
	}
	for _, o := range s.orders {
		if o.afterSwaps {
			want = append(want, numbered{o.ID, o.time, 2, swapped})
		} else {
			want = append(want, numbered{o.ID, o.time, 1, original})
		}
	}
	expectSame(t, "numbered", got, want)
}

func (s *shop) expectPaid(t *testing.T, env *harness.Env) {
	type pair struct {
		Left  struct{ ID string }
		Right int64
	}
	read := func(topic string) (pairs []pair) {
		for _, record := range env.Read(topic) {
			var result pair
			harness.Check(t, json.Unmarshal(record.Value, &result))
			pairs = append(pairs, result)
		}
		return pairs
	}
	var want []pair
	for _, o := range s.orders {
		var result pair
		if result.Left.ID = o.ID; o.paidAt <= o.time+payableAfter && o.paidAt < s.now {
			result.Right = o.paidAt
		}
		if !o.repeat {
			want = append(want, result)
		}
	}
	expectSame(t, "paid", read("paid"), want)
	expectSame(t, "settled", read("settled"), slices.DeleteFunc(want, func(p pair) bool { return p.Right == 0 }))
}

// expectSame requires the same items, each as often, in any order.
func expectSame[T comparable](t *testing.T, topic string, got, want []T) {
	t.Helper()
	surplus := map[T]int{}
	for _, item := range got {
		surplus[item]++
	}
	for _, item := range want {
		surplus[item]--
	}
	var differences []string
	for item, n := range surplus {
		if n != 0 {
			differences = append(differences, fmt.Sprintf("\n%+v: %+d", item, n))
		}
	}
	if slices.SortFunc(differences, cmp.Compare); len(differences) > 0 || len(want) == 0 {
		t.Errorf("%s has %d results, and the model %d. %d have a wrong count, such as:%s",
			topic, len(got), len(want), len(differences), differences[:min(10, len(differences))])
	}
}
