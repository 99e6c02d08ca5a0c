package shadow

import (
	"log/slog"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

func TestAReplaySeesItsMomentAndItsOwnWrites(t *testing.T) {
	db, err := state.Open(nil, 1<<20, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	keys := rapid.StringMatching("[a-c]{0,2}")

	rapid.Check(t, func(t *rapid.T) {
		store, err := db.NewCache().Open(state.ID{Name: "s"}, state.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		history := &History{stores: []*state.Store{store}}
		// An empty value in a model stands for none.
		stores, models := []plugin.Store{recordedStore{store, history, 0}}, []map[string]string{{}}
		pick := func(t *rapid.T) (plugin.Store, map[string]string) {
			i := max(0, rapid.IntRange(-2, len(stores)-1).Draw(t, "view"))
			return stores[i], models[i]
		}
		t.Repeat(map[string]func(*rapid.T){
			"sample": func(*rapid.T) {
				sample := &Sample{history: history, moment: history.begin(), writes: make(storeMaps, 1)}
				stores, models = append(stores, overlay{sample, 0}), append(models, maps.Clone(models[0]))
			},
			"put": func(t *rapid.T) {
				view, model := pick(t)
				key, value, kind := keys.Draw(t, "key"), keys.Draw(t, "value"), abi.KindBytes
				model[key] = value
				if value == "" {
					kind = abi.KindNull
				}
				if err := view.Put([]byte(key), kind, []byte(value), state.Now{}); err != nil {
					t.Fatal(err)
				}
			},
			"get": func(t *rapid.T) {
				view, model := pick(t)
				key, buffer := keys.Draw(t, "key"), make([]byte, 8)
				size, err := view.Get([]byte(key), state.Now{}, buffer)
				if got := string(buffer[1:max(1, size)]); err != nil || got != model[key] || (size == abi.NotFound) != (got == "") {
					t.Fatalf("%q is %q (%d, %v), want %q", key, got, size, err, model[key])
				}
			},
			"scan": func(t *rapid.T) {
				view, model := pick(t)
				from, to, limit := keys.Draw(t, "from"), keys.Draw(t, "to"), rapid.IntRange(1, 6).Draw(t, "limit")
				r := state.Range{From: []byte(from), Reverse: rapid.Bool().Draw(t, "reverse")}
				if to != "" {
					r.To = []byte(to)
				}
				var got, want []string
				for _, key := range slices.Sorted(maps.Keys(model)) {
					if model[key] != "" && key >= from && (to == "" || key < to) {
						want = append(want, key+"="+model[key])
					}
				}
				if r.Reverse {
					slices.Reverse(want)
				}
				err := view.Scan(r, state.Now{}, func(key []byte, _ abi.Kind, value []byte) bool {
					got = append(got, string(key)+"="+string(value))
					return len(got) < limit
				})
				want = want[:min(len(want), limit)]
				if err != nil || !slices.Equal(got, want) {
					t.Fatalf("got %q (%v), want %q", got, err, want)
				}
			},
		})
	})
}
