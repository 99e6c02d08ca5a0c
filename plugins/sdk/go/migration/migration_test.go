package migration_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/migration"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugintest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func init() {
	migration.Register(func(s *migration.Setup) (migration.Func, error) {
		return func(e *migration.Entry) (value.Value, error) {
			switch string(e.Key) {
			case "bad":
				return value.Value{}, errors.New("no good")
			case "gone":
				return value.Value{}, nil
			}
			return value.Encode(fmt.Sprint(s.Store, s.Config, " ", e.Value, e.From, e.To))
		}, nil
	})
}

func TestAMigrationReplacesDeletesOrFailsAnEntry(t *testing.T) {
	host := plugintest.Host{Config: `{"a":1}`, Stores: plugintest.Tables{"totals": {}}, Version: 5}
	old := plugintest.JSON(`7`)
	if got, err := host.Migrate("k", old, 3); err != nil || got.String() != `"totals{\"a\":1} 7 3 5"` {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := host.Migrate("gone", old, 3); err != nil || got.Data() != nil {
		t.Errorf("got %v, %v; want nothing", got, err)
	}
	if _, err := host.Migrate("bad", old, 3); err == nil || err.Error() != "no good" {
		t.Errorf("got %v", err)
	}
}
