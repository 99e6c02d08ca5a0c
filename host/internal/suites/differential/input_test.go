//go:build ci

package differential

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// operation is one kind and mode, with its spans in milliseconds. A and B are a
// window's size and advance, a session's gap, or a join's before and after.
type operation struct {
	kind, mode  string
	a, b, grace int64
}

func (o operation) String() string {
	return fmt.Sprintf("%s %s %d %d %d", o.kind, o.mode, o.a, o.b, o.grace)
}

func (o operation) hasTwoInputs() bool {
	return o.kind == "join" || o.kind == "table" || o.kind == "versioned"
}

const null = "null"

type record struct {
	topic, key string
	time       int64
	// value is a number that no other record of the case has, or null.
	value string
}

func describe(o operation, records []record) string {
	line := []string{o.String()}
	for _, r := range records {
		line = append(line, fmt.Sprintf("%s %s %d %s", r.topic, r.key, r.time, r.value))
	}
	return strings.Join(line, ";")
}

// randomInput keeps steps about as long as the windows, so that equal times and
// every edge come up often.
func randomInput(o operation, seed uint64) (records []record) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	topics := []string{"left"}
	if o.hasTwoInputs() {
		topics = append(topics, "right")
	}
	var now int64
	for i := range 30 {
		r := record{topic: pick(topics...), key: pick("a", "a", "a", "a", "b", "b", "b", "c", "c", null), value: fmt.Sprint(i*i + 1)}
		switch roll := random.IntN(20); {
		case roll < 11:
			now += random.Int64N(5)
			r.time = now
		case roll < 16:
			r.time = max(0, now-random.Int64N(8))
		case roll < 19:
			r.time = max(0, now-random.Int64N(30))
		default:
			now += random.Int64N(40)
			r.time = now
		}
		if random.IntN(10) == 0 {
			r.value = null
		}
		if !o.differsOnPurpose(records, r) {
			records = append(records, r)
		}
	}
	// The last record closes every window.
	return append(records, record{"left", "z", now + 1000, "0"})
}

// reach is how far after r its partners may be.
func (o operation) reach(r record) int64 {
	if r.topic == "left" {
		return o.b
	}
	return o.a
}

func (o operation) keepsUnmatched(r record) bool {
	return o.mode == "outer" || o.mode == "left" && r.topic == "left"
}

func (o operation) closingTime(r record) int64 { return r.time + o.reach(r) + o.grace + 1 }

func (r record) joins() bool { return r.key != null && r.value != null }

func (o operation) partners(x, y record) bool {
	return x.joins() && y.joins() && x.key == y.key && x.topic != y.topic && x.time <= y.time+o.reach(y) && y.time <= x.time+o.reach(x)
}

// latest is the highest time among the records that count, or -1.
func latest(records []record, counts func(record) bool) int64 {
	time := int64(-1)
	for _, r := range records {
		if counts(r) {
			time = max(time, r.time)
		}
	}
	return time
}

func watermark(records []record) int64 { return latest(records, func(record) bool { return true }) }

// differsOnPurpose reports whether next is one of the cases that docs/kafka-streams.md
// lists. It looks at the input alone, and differences pins what each side does there.
func (o operation) differsOnPurpose(earlier []record, next record) bool {
	switch o.kind {
	case "join":
		return o.meetsPartnerOtherwise(earlier, next)
	case "sliding":
		// The window that ends with it has closed, and the one after it has not.
		now := latest(earlier, record.joins)
		return max(next.time, o.a)+o.grace < now && next.time+o.a+o.grace+1 >= now
	case "versioned":
		return next.topic == "right" && next.time < latest(earlier, func(r record) bool { return r.topic == "right" })
	}
	return false
}

func (o operation) meetsPartnerOtherwise(earlier []record, next record) bool {
	retention := o.a + o.b + o.grace
	now := max(watermark(earlier), next.time)
	for i, partner := range earlier {
		if !o.partners(partner, next) {
			continue
		}
		keptHere := max(partner.time+retention, o.closingTime(partner)) > now
		keptThere := partner.time+retention > latest(earlier, func(r record) bool { return r.joins() && r.topic == partner.topic })
		if keptHere != keptThere {
			return true
		}
		if !keptHere || o.metPartner(earlier, i) || !o.keepsUnmatched(partner) {
			continue
		}
		waitsHere := o.closingTime(partner) > now
		if waitsHere != o.waitsThere(earlier, i) {
			return true
		}
	}
	return false
}

// metPartner reports whether records[i] has been in a pair.
func (o operation) metPartner(records []record, i int) bool {
	for j, other := range records {
		first, second := records[min(i, j)], max(i, j)
		if o.partners(records[i], other) && max(first.time+o.a+o.b+o.grace, o.closingTime(first)) > watermark(records[:second+1]) {
			return true
		}
	}
	return false
}

// waitsThere reports whether Kafka Streams may still hold back the unmatched
// result of records[i]. It does unless the record came after its window's end.
func (o operation) waitsThere(records []record, i int) bool {
	return records[i].time+o.reach(records[i]) >= watermark(records[:i+1])
}
