package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
)

const (
	tokenVariable = "WASMSTREAMS_API_TOKEN"
	targetHelp    = "TARGET is a running instance: its URL, with the token in " + tokenVariable + ", or its CONFIG."
	// askTimeout is a little longer than an instance gives a request that reads.
	askTimeout = 40 * time.Second
)

// connect returns a client of TARGET. It sends nothing yet.
func (f *configFlags) connect(target string) (*api.Client, error) {
	token := os.Getenv(tokenVariable)
	if strings.Contains(target, "://") {
		switch parsed, err := url.Parse(target); {
		case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "":
			return nil, usageErrorf("TARGET must be a pipeline's file, or a URL such as http://127.0.0.1:8484")
		case parsed.User != nil:
			return nil, usageErrorf("TARGET holds credentials; put the token in %s", tokenVariable)
		case len(f.sets) > 0:
			return nil, usageErrorf("--set needs a pipeline's file as TARGET, not a URL")
		default:
			// An address copied from the console ends in its page.
			parsed.RawQuery, parsed.Fragment = "", ""
			return api.NewClient(parsed.String(), token)
		}
	}
	if _, err := os.Stat(target); err != nil {
		if _, port, _ := net.SplitHostPort(target); port != "" && strings.Trim(port, "0123456789") == "" {
			return nil, usageErrorf("there is no file %s; for an address, write http://%[1]s", target)
		}
	}
	cfg, err := f.load(target)
	if err != nil {
		return nil, err
	}
	client, err := api.ClientFor(cfg.Settings, token)
	if errors.Is(err, api.ErrNoServer) {
		return nil, usageError{err}
	}
	return client, err
}

// ask gets a path that only reads.
func ask(ctx context.Context, client *api.Client, path string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return adviseOnToken(client.Do(ctx, http.MethodGet, path, nil, result))
}

// adviseOnToken says how a command takes the token that an instance asked for.
func adviseOnToken(err error) error {
	if answeredWith(err, http.StatusUnauthorized) {
		return fmt.Errorf("%w\n  set %s, or give the instance's CONFIG as TARGET", err, tokenVariable)
	}
	return err
}

func answeredWith(err error, status int) bool {
	answer, ok := errors.AsType[*api.Error](err)
	return ok && answer.Status == status
}
