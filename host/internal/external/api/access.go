package api

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// These files in the state directory let commands find a running instance.
const (
	tokenFile = "api.token"
	urlFile   = "api.url"
)

// admit returns nil when r may use a route with that access.
func (s *Server) admit(r *http.Request, needed access) *Error {
	settings := s.cfg.Settings.API
	if settings.Loopback() {
		if refusal := s.checkSite(r); refusal != nil {
			return refusal
		}
	}
	switch {
	case needed == probes, needed == reads && settings.Loopback(), bears(r, s.token):
		return nil
	case !bears(r, settings.ReadToken.Reveal()):
		which := "api.token"
		if !settings.Token.IsSet() {
			which = "the token in the file STATE.DIR/APPLICATION.ID/api.token"
		}
		return errorf(http.StatusUnauthorized, "the token is missing or wrong; send %s as a bearer token", which)
	case needed == changes:
		return errorf(http.StatusForbidden, "api.read.token opens only the routes that read; send api.token")
	}
	return nil
}

// checkSite keeps web pages away from a server that trusts its machine: a
// foreign Host is DNS rebinding, and a foreign Origin another site's script.
func (s *Server) checkSite(r *http.Request) *Error {
	host := (&url.URL{Host: r.Host}).Hostname()
	advertised, _, _ := net.SplitHostPort(s.endpoint)
	if !strings.EqualFold(host, "localhost") && !strings.EqualFold(host, advertised) && !net.ParseIP(host).IsLoopback() {
		return errorf(http.StatusForbidden, "the host %q is refused; use localhost, a loopback address or application.server", r.Host)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if _, site, _ := strings.Cut(origin, "://"); !strings.EqualFold(site, r.Host) {
			return errorf(http.StatusForbidden, "pages from %q may not use this API", origin)
		}
	}
	return nil
}

func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// A token from a file or a Kubernetes secret often ends in a newline, which no header can carry.
	token = strings.TrimSpace(token)
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) == 1
}

func refuse(w http.ResponseWriter, r *http.Request, row route, refusal *Error) {
	if refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
		// A browser cannot send a token until a page has asked for it. The page holds no data.
		if row.pattern == consolePattern && strings.Contains(r.Header.Get("Accept"), "text/html") {
			writeConsole(w, refusal.Status)
			return
		}
	}
	writeError(w, refusal)
}

// ensureToken returns api.token, or else the one in dir, which it makes on the first start.
func ensureToken(settings config.API, dir string) (string, error) {
	if settings.Token.IsSet() {
		return settings.Token.Reveal(), nil
	}
	path := filepath.Join(dir, tokenFile)
	token, err := readLine(path)
	if err == nil && token == "" {
		token = rand.Text()
		err = os.WriteFile(path, []byte(token+"\n"), 0o600)
	}
	if err == nil {
		// A copy of the directory may have lost the mode.
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep the API's token: %w", err)
	}
	return token, nil
}

// readLine returns nothing for a file that is missing.
func readLine(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}
