package cli

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/api"
	"github.com/wasmstreams/wasmstreams/host/internal/records"
	"github.com/wasmstreams/wasmstreams/host/internal/topology"
)

const retryPause = 250 * time.Millisecond

func newGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get TARGET STORE KEY",
		Short: "Print one key of a store or a global",
		Long:  "Prints the committed value of one key, or exits 1 if there is none.\n" + targetHelp,
		Args:  namedArgs("TARGET", "STORE", "KEY"),
	}
	q := addQueryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := q.key("KEY", args[2])
		if err != nil {
			return err
		}
		if err := q.open(cmd.Context(), args[0], args[1]); err != nil {
			return err
		}
		var entry api.Entry
		if err := q.ask(cmd.Context(), "/"+key, url.Values{}, &entry); err != nil {
			return err
		}
		_, err = cmd.OutOrStdout().Write(records.Line(entry))
		return err
	}
	return cmd
}

// storeQuery is what get and scan share.
type storeQuery struct {
	config                *configFlags
	stale, base64, global bool
	partition             int
	wait                  time.Duration

	client *api.Client
	path   string
}

func addQueryFlags(cmd *cobra.Command) *storeQuery {
	q, flags := &storeQuery{config: addConfigFlags(cmd)}, cmd.Flags()
	flags.BoolVar(&q.stale, "stale", false, "let a standby answer")
	flags.BoolVar(&q.base64, "base64", false, "take keys in base64")
	flags.BoolVar(&q.global, "global", false, "read the global, where a store has the same name")
	flags.IntVar(&q.partition, "partition", -1, "read only partition `N`")
	flags.DurationVar(&q.wait, "wait", 30*time.Second, "how long to wait for a task that is moving or restoring")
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
	var view topology.View
	if err := ask(ctx, q.client, "/v1/topology", &view); err != nil {
		return err
	}
	var names []string
	for _, store := range view.Stores {
		if q.global && !store.Global {
			continue
		}
		// Globals come first, so a store of the same name wins.
		if names = append(names, store.Name); store.Name == name && store.Global {
			q.path = "/v1/globals/" + url.PathEscape(name) + "/keys"
		} else if store.Name == name {
			q.path = "/v1/stores/" + url.PathEscape(name) + "/keys"
		}
	}
	if q.path == "" {
		return usageErrorf("there is nothing named %q to read; the pipeline has %q", name, names)
	}
	return nil
}

func (q *storeQuery) ask(ctx context.Context, suffix string, parameters url.Values, result any) error {
	parameters.Set("encoding", "base64")
	parameters.Set("stale", strconv.FormatBool(q.stale))
	if q.partition != -1 {
		parameters.Set("partition", strconv.Itoa(q.partition))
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
