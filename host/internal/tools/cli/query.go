package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const retryPause = 250 * time.Millisecond

// storeQuery is what get and scan share.
type storeQuery struct {
	config        *configFlags
	stale, base64 bool
	// partition is nil for all of them.
	partition *int
	wait      time.Duration

	client *api.Client
	path   string
}

func addQueryFlags(cmd *cobra.Command) *storeQuery {
	q, flags := &storeQuery{config: addConfigFlags(cmd)}, cmd.Flags()
	flags.BoolVar(&q.stale, "stale", false, "let a standby answer")
	flags.BoolVar(&q.base64, "base64", false, "take keys in base64")
	flags.Func("partition", "read only partition `N`", func(text string) error {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return errors.New("expected a partition's number, from 0")
		}
		q.partition = new(int(n))
		return nil
	})
	flags.DurationVar(&q.wait, "wait", 30*time.Second, "retry for this `SPAN` while a task moves or restores")
	return q
}

// key returns base64, which no proxy takes for a part of the path.
func (q *storeQuery) key(name, text string) (string, error) {
	key := []byte(text)
	if q.base64 {
		var err error
		if key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=")); err != nil {
			return "", usageErrorf("%s is not base64: %v", name, err)
		}
	}
	return base64.RawURLEncoding.EncodeToString(key), nil
}

func (q *storeQuery) open(ctx context.Context, target, name string) (err error) {
	if q.client, err = q.config.connect(target); err != nil {
		return err
	}
	var view plan.View
	if err := ask(ctx, q.client, "/v1/topology", &view); err != nil {
		return err
	}
	var names []string
	for _, store := range view.Stores {
		if store.Name != name {
			names = append(names, store.Name)
			continue
		}
		kind := "stores"
		if store.Global {
			kind = "globals"
		}
		q.path = "/v1/" + kind + "/" + url.PathEscape(name) + "/keys"
		return nil
	}
	return usageErrorf("there is no store or global %q; the pipeline has %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

func (q *storeQuery) ask(ctx context.Context, suffix string, parameters url.Values, result any) error {
	parameters.Set("encoding", "base64")
	parameters.Set("stale", strconv.FormatBool(q.stale))
	if q.partition != nil {
		parameters.Set("partition", strconv.Itoa(*q.partition))
	}
	for deadline := time.Now().Add(q.wait); ; {
		err := ask(ctx, q.client, q.path+suffix+"?"+parameters.Encode(), result)
		if answeredWith(err, http.StatusBadRequest) {
			return usageError{err}
		}
		if !answeredWith(err, http.StatusServiceUnavailable) || !time.Now().Before(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
}
