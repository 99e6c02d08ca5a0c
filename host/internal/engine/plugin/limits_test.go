package plugin

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const briefLimit = 20 * time.Millisecond

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startUnruly starts the processor that does what each record's value names.
func startUnruly(t testing.TB, limit time.Duration) *Instance {
	t.Setenv("WASMSTREAMS_CACHE_DIR", "")
	wasm, err := os.ReadFile("../../../../tests/sandbox/testdata/unruly.wasm")
	succeed(t, err)
	loader, err := NewLoader(nil, slog.New(slog.NewTextHandler(new(bytes.Buffer), nil)))
	succeed(t, err)
	limits := config.DefaultLimits()
	limits.Time, limits.WriteBytes = limit, 1<<30
	version, err := loader.Compile(config.Plugin{Limits: limits}, wasm)
	succeed(t, err)
	in, err := version.Start(Setup{Role: abi.RoleProcessor})
	succeed(t, err)
	t.Cleanup(func() { version.Close() })
	t.Cleanup(in.Close)
	return in
}

// expiredStore holds count entries that have expired by the stream time of act.
func expiredStore(t testing.TB, count int) *state.Store {
	db, err := state.Open(nil, 1<<30, slog.New(slog.DiscardHandler))
	succeed(t, err)
	t.Cleanup(func() { db.Close() })
	store, err := db.NewCache().Open(state.ID{Name: "s"}, state.Options{TTL: time.Millisecond})
	succeed(t, err)
	for i := range count {
		succeed(t, store.Put([]byte(strconv.Itoa(i)), abi.KindBytes, nil, state.Now{}))
		store.Keep()
	}
	return store
}

func act(in *Instance, store Store, name string) (Reply, error) {
	defer in.EndAttempt(false)
	frame := Frame{Records: []Record{{Kind: abi.KindBytes, Value: []byte(name), StreamTime: 1000}}}
	return in.Call(&frame, &Scope{Stores: []Store{store}, MaxEntryBytes: 1 << 20})
}

func wantTimeout(t testing.TB, err error) {
	t.Helper()
	if fault, isFault := errors.AsType[*Fault](err); !isFault || fault.Kind != KindTimeout {
		t.Fatalf("got %v, want a timeout", err)
	}
}

// slowStore takes a millisecond over each entry that a scan meets.
type slowStore struct {
	*state.Store
	met *int
}

func (s slowStore) Scan(r state.Range, now state.Now, visit func([]byte, abi.Kind, []byte) bool) error {
	interrupt := r.Interrupt
	r.Interrupt = func() error {
		*s.met++
		time.Sleep(time.Millisecond)
		return interrupt()
	}
	return s.Store.Scan(r, now, visit)
}

func TestAScanOverExpiredEntriesEndsAtTheTimeLimit(t *testing.T) {
	const entries = 20_000
	store := slowStore{expiredStore(t, entries), new(int)}
	_, err := act(startUnruly(t, 200*time.Millisecond), store, "scan")
	wantTimeout(t, err)
	if *store.met < 2 || *store.met >= entries {
		t.Errorf("the scan minded the clock at %d of %d entries", *store.met, entries)
	}
}

// clutteredStore waits in its first scan, as if for many deleted keys.
type clutteredStore struct {
	*state.Store
	wait  time.Duration
	scans *int
}

func (s clutteredStore) Scan(r state.Range, now state.Now, visit func([]byte, abi.Kind, []byte) bool) error {
	*s.scans++
	if *s.scans == 1 {
		began := time.Now()
		time.Sleep(s.wait)
		r.Excuse(time.Since(began))
	}
	return s.Store.Scan(r, now, visit)
}

func TestDeletedKeysDoNotUseUpTheTimeLimit(t *testing.T) {
	store := clutteredStore{expiredStore(t, 1), 600 * time.Millisecond, new(int)}
	_, err := act(startUnruly(t, 500*time.Millisecond), store, "scan")
	wantTimeout(t, err)
	if *store.scans < 2 {
		t.Error("a guest that scans for ever was stopped in its first scan")
	}
}

func TestRoomForAHugeReplyIsNotKept(t *testing.T) {
	in := startUnruly(t, time.Minute)
	in.reply = make([]Record, 2*maxIdleReply)
	reply, err := act(in, expiredStore(t, 0), "good")
	succeed(t, err)
	if len(reply.Records) != 1 || cap(in.reply) > maxIdleReply {
		t.Errorf("it keeps room for %d entries after a reply of %d", cap(in.reply), len(reply.Records))
	}
}

func TestAHugeKeyDocumentIsRefused(t *testing.T) {
	zeros := append([]byte{0x9a, 0, 0x10, 0, 0}, make([]byte, 1<<20)...)
	if _, _, err := KeyText(nil, &Record{Kind: abi.KindDocument, Value: zeros}); err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("got %v, want the limit on a key's size", err)
	}
}

// BenchmarkStopInHostCalls reports how long after its limit a call that keeps
// the host busy ends, at worst, with its instance closed.
func BenchmarkStopInHostCalls(b *testing.B) {
	store, in := expiredStore(b, 1_000_000), startUnruly(b, briefLimit)
	// A store's first scan sorts its unflushed keys, which is not interrupted.
	succeed(b, store.Scan(state.Range{}, state.Now{}, func([]byte, abi.Kind, []byte) bool { return false }))
	for _, name := range []string{"scan", "read", "write", "count", "log", "print"} {
		b.Run(name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				before := in.Busy()
				_, err := act(in, store, name)
				worst = max(worst, in.Busy()-before-briefLimit)
				wantTimeout(b, err)
				store.Undo()
			}
			b.ReportMetric(worst.Seconds()*1000, "worst-late-ms")
		})
	}
}
