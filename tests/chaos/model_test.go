//go:build ci && linux

package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	accounts, busyAccounts, branches = 2000, 20, 7
	paymentsPerTick                  = 16
	// Times are in milliseconds, and the sizes are as in the pipeline.
	reminderDelay          = 3000
	windowSize, totalsSize = 2000, 6000
)

// What can be the matter with a result.
const (
	lost     = "lost"
	repeated = "repeated"
	wrong    = "wrong"
)

// The kinds of results.
const (
	payment     = "payment"
	streamTimer = "stream timer"
	wallTimer   = "wall timer"
	window      = "windows"
	total       = "totals"
	viewRow     = "view"
)

// resultID names a result that must come once.
type resultID struct {
	kind, key string
	at        int64
}

type tally struct{ Count, Sum int64 }

// owed is a result that has yet to come.
type owed struct {
	tally
	since time.Time
}

// stamps say which code gave a result.
type stamps struct{ Below, Build, Version int }

// model makes up the input, knows what must come of it, and judges what does. It uses none of the product's code.
type model struct {
	mu     sync.Mutex
	random *rand.Rand
	// view is nil if the pipeline has no tables.
	view     *viewModel
	balances map[string]tally
	// notYetDue holds the windows and stream timers that event time has yet to reach.
	notYetDue map[resultID]tally
	owed      map[resultID]owed
	arrived   map[resultID]bool
	stamps    stamps

	inputs     int
	lastInput  time.Time
	results    map[string]int
	lastResult time.Time
	findings   map[string]int
	examples   map[string]string
}

func newModel(seed uint64, hasTables bool) *model {
	m := &model{
		random: rand.New(rand.NewPCG(seed, 0)), balances: map[string]tally{},
		notYetDue: map[resultID]tally{}, owed: map[resultID]owed{}, arrived: map[resultID]bool{},
		results: map[string]int{}, findings: map[string]int{}, examples: map[string]string{},
	}
	if hasTables {
		m.view = newViewModel(m)
	}
	return m
}

func (m *model) find(finding, format string, args ...any) {
	if m.findings[finding]++; m.findings[finding] == 1 {
		m.examples[finding] = fmt.Sprintf(format, args...)
	}
}

// tick returns input for the time at. An account has at most one payment in it, so the order of each account's is known.
// The last tick pays into every account, which shows all the state.
func (m *model) tick(at int64, last bool) (records []*kgo.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, want := range m.notYetDue {
		if id.at <= at {
			if id.kind == streamTimer {
				want = m.balances[id.key]
			}
			m.owed[id] = owed{want, time.Now()}
			delete(m.notYetDue, id)
		}
	}
	paid := map[int]bool{}
	for i := 0; i < paymentsPerTick || last && i < accounts; i++ {
		account := i
		if !last {
			account = m.random.IntN([]int{accounts, busyAccounts}[i%2])
		}
		if !paid[account] {
			paid[account] = true
			records = append(records, m.pay(account, at, !last && i%7 == 0))
		}
	}
	if m.view != nil {
		records = append(records, m.view.tick()...)
	}
	for _, record := range records {
		record.Timestamp = time.UnixMilli(at)
	}
	m.inputs, m.lastInput = m.inputs+len(records), time.Now()
	return records
}

func (m *model) pay(number int, at int64, setsTimers bool) *kgo.Record {
	account, branch, amount := fmt.Sprint("a", number), number%branches, 1+m.random.Int64N(1000)
	add := func(t tally) tally { return tally{t.Count + 1, t.Sum + amount} }
	m.balances[account] = add(m.balances[account])
	m.owed[resultID{payment, account, at}] = owed{m.balances[account], time.Now()}
	for _, id := range []resultID{{window, account, at - at%windowSize + windowSize}, {total, strconv.Itoa(branch), at - at%totalsSize + totalsSize}} {
		m.notYetDue[id] = add(m.notYetDue[id])
	}
	var remind int64
	if setsTimers {
		remind = reminderDelay
		m.notYetDue[resultID{streamTimer, account, at + remind}] = tally{}
		m.owed[resultID{wallTimer, account, at + remind}] = owed{since: time.UnixMilli(at + remind)}
	}
	value := fmt.Appendf(nil, `{"account":%q,"branch":%d,"amount":%d,"remind":%d}`, account, branch, amount, remind)
	return &kgo.Record{Topic: "payments", Key: strconv.AppendInt(nil, m.random.Int64(), 36), Value: value}
}

// judge takes a committed result from the output with that name.
func (m *model) judge(output string, record *kgo.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastResult = time.Now()
	where := fmt.Sprintf("%s[%d] offset %d, %s = %s,", output, record.Partition, record.Offset, record.Key, record.Value)
	if output == viewRow {
		m.results[viewRow]++
		m.view.judge(where, string(record.Key), record.Value)
		return
	}
	var got struct {
		tally
		stamps
		Kind      string
		At        int64
		Above     int
		WindowEnd int64 `json:"window_end"`
	}
	if err := json.Unmarshal(record.Value, &got); err != nil {
		m.find(wrong, "%s cannot be read: %v", where, err)
		return
	}
	id := resultID{got.Kind, string(record.Key), got.At}
	if output != "ledger" {
		id.kind, id.at = output, got.WindowEnd
	}
	m.results[id.kind]++
	m.stamps = stamps{max(m.stamps.Below, got.Below), max(m.stamps.Build, got.Build), max(m.stamps.Version, got.Version)}
	want, isOwed := m.owed[id]
	switch {
	case m.arrived[id]:
		m.find(repeated, "%s has come before", where)
	case !isOwed:
		m.find(wrong, "%s is not due", where)
	case got.Above != got.Below:
		m.find(wrong, "%s has passed through two deployments", where)
	case got.tally != want.tally:
		m.find(wrong, "%s should have %+v", where, want.tally)
	}
	// One that counts too few leaves the right one owed, so at-least-once cannot hide a loss behind it.
	if isOwed && got.Count >= want.Count {
		delete(m.owed, id)
		m.arrived[id] = true
	}
}

// missing describes the results that are owed since before those times.
func (m *model) missing(payments, others time.Time) (descriptions []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, want := range m.owed {
		if want.since.Before(others) || id.kind == payment && want.since.Before(payments) {
			descriptions = append(descriptions, fmt.Sprint(id, want.tally))
		}
	}
	if m.view != nil {
		descriptions = append(descriptions, m.view.missing(others)...)
	}
	return descriptions
}

// giveUpOn takes the results that are owed since before that time for lost.
func (m *model) giveUpOn(before time.Time) {
	missing := m.missing(before, before)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, description := range missing {
		m.find(lost, "%s has not come, or the application is stuck", description)
	}
}

// verdict is nil when there is no finding of those kinds.
func (m *model) verdict(findings ...string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, finding := range findings {
		if m.findings[finding] > 0 {
			return fmt.Errorf("%d %s, such as: %s", m.findings[finding], finding, m.examples[finding])
		}
	}
	return nil
}

func (m *model) latest() (stamps, time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stamps, m.lastResult
}

func (m *model) lastInputAt() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastInput
}
