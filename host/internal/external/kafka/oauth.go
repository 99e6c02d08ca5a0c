package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const (
	// tokenTimeout is below probeTimeout, so that a silent endpoint is not taken for a silent broker.
	tokenTimeout = 6 * time.Second
	// assumedTokenLife is for a token that comes with no expiry.
	assumedTokenLife = time.Minute
)

// tokenSource fetches OAUTHBEARER tokens with client credentials, for all clients.
type tokenSource struct {
	credentials clientcredentials.Config
	extensions  map[string]string
	http        *http.Client

	mu               sync.Mutex
	token            string
	renewAt, expires time.Time
}

func newOAuthMechanism(s config.Security) (sasl.Mechanism, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if s.CAFile != "" {
		if err := addAuthorities(roots, s.CAFile); err != nil {
			return nil, err
		}
	}
	source := &tokenSource{
		credentials: clientcredentials.Config{
			ClientID: s.OAuth.ClientID, ClientSecret: s.OAuth.ClientSecret.Reveal(),
			TokenURL: s.OAuth.TokenURL, Scopes: strings.Fields(s.OAuth.Scope),
		},
		extensions: s.OAuth.Extensions,
		http: &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
			// A redirect could carry the secret to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	return oauth.Oauth(source.auth), nil
}

// auth renews a token in the last fifth of its life, and while that fails makes
// do with the old one.
func (s *tokenSource) auth(ctx context.Context) (oauth.Auth, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); !now.Before(s.renewAt) {
		ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, s.http), tokenTimeout)
		defer cancel()
		if token, err := s.credentials.Token(ctx); err == nil {
			s.token, s.expires = token.AccessToken, token.Expiry
			if s.expires.IsZero() {
				s.expires = now.Add(assumedTokenLife)
			}
			s.renewAt = s.expires.Add(-s.expires.Sub(now) / 5)
		} else if !time.Now().Before(s.expires) {
			return oauth.Auth{}, tokenError(err)
		}
	}
	return oauth.Auth{Token: s.token, Extensions: s.extensions}, nil
}

var oauthErrorCode = regexp.MustCompile(`^(invalid|unauthorized|unsupported|access)_[a-z_]+$`)

// tokenError leaves out the endpoint's URL and its own words, as either may hold the secret.
func tokenError(err error) error {
	const endpoint = "sasl.oauthbearer.token.endpoint.url"
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		cause := errors.New(strings.TrimSpace(fmt.Sprintf("%s gave no token: HTTP %d %s", endpoint, status, oauthErrorCode.FindString(refusal.ErrorCode))))
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			return cause
		}
		return &explained{cause, "check that URL, sasl.oauthbearer.client.id, sasl.oauthbearer.client.secret and sasl.oauthbearer.scope"}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return fmt.Errorf("cannot get a token from %s: %w", endpoint, err)
}
