package schema

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const (
	requestTimeout = 10 * time.Second
	logInterval    = 30 * time.Second
)

// question is one exchange with a node of the registry.
type question func(context.Context, client) (answer, error)

// registry puts questions to one node after another, and reports outages.
type registry struct {
	// nodes has a client for each URL, since sr moves on only when it cannot connect.
	nodes []client
	log   *slog.Logger

	mu      sync.Mutex
	current int
	// down is whether an outage was logged and its end was not.
	down bool
	// logged is when each message was last logged.
	logged map[string]time.Time
}

func newRegistry(settings config.SchemaRegistry, log *slog.Logger) (*registry, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxFetching
	if settings.CAFile != "" {
		text, err := os.ReadFile(settings.CAFile)
		if err != nil {
			return nil, fmt.Errorf("schema.registry.ssl.ca.location: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("schema.registry.ssl.ca.location: %s holds no certificate in PEM form", settings.CAFile)
		}
	}
	options := []sr.ClientOpt{sr.UserAgent("wasmstreams"), sr.HTTPClient(&http.Client{Transport: transport, Timeout: requestTimeout})}
	if user, password, set := strings.Cut(settings.UserInfo.Reveal(), ":"); set {
		options = append(options, sr.BasicAuth(user, password))
	}
	r := &registry{log: log, logged: map[string]time.Time{}}
	for _, url := range settings.URLs {
		node, err := sr.NewClient(append([]sr.ClientOpt{sr.URLs(url)}, options...)...)
		if err != nil {
			return nil, fmt.Errorf("schema.registry.url: %w", err)
		}
		r.nodes = append(r.nodes, client{node})
	}
	return r, nil
}

// ask returns the encoded answer, a denial, or why no node gave either.
func (r *registry) ask(q question) (encoded []byte, err error) {
	r.mu.Lock()
	first := r.current
	r.mu.Unlock()
	for step := range r.nodes {
		node := (first + step) % len(r.nodes)
		var found answer
		if found, err = q(context.Background(), r.nodes[node]); err == nil || errors.As(err, new(denial)) {
			r.answered(node)
			return encode(found), err
		}
	}
	r.failed(err)
	return nil, err
}

func (r *registry) answered(node int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		r.log.Info("The schema registry answers again")
	}
	r.current, r.down = node, false
}

func (r *registry) failed(err error) {
	level, message := diagnose(err)
	if response, ok := errors.AsType[*sr.ResponseError](err); ok {
		// The body may be a proxy's page, which may quote the credentials.
		err = fmt.Errorf("%s %s: status %d %s", response.Method, response.URL, response.StatusCode, http.StatusText(response.StatusCode))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.logged[message]) >= logInterval {
		r.logged[message], r.down = time.Now(), true
		r.log.Log(context.Background(), level, message, "error", err)
	}
}

func diagnose(err error) (slog.Level, string) {
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return slog.LevelError, "The schema registry's certificate is not trusted: check schema.registry.ssl.ca.location. Waiting"
	}
	if response, ok := errors.AsType[*sr.ResponseError](err); ok {
		switch response.StatusCode {
		case http.StatusUnauthorized:
			return slog.LevelError, "The schema registry refused the login: check schema.registry.basic.auth.user.info. Waiting"
		case http.StatusForbidden:
			return slog.LevelError, "The schema registry refused the login or the request: check schema.registry.basic.auth.user.info and the user's rights. Waiting"
		case http.StatusNotFound:
			return slog.LevelError, "The server does not answer as a schema registry: check schema.registry.url. Waiting"
		}
	}
	return slog.LevelWarn, "Waiting for the schema registry"
}
