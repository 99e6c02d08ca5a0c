package security

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

var tokenHeader = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))

// tokenServer gives out the unsigned tokens that Apache Kafka accepts by default.
type tokenServer struct {
	*httptest.Server
	issued atomic.Int32
}

func newTokenServer(t *testing.T, certificate *identity, life time.Duration) *tokenServer {
	s := new(tokenServer)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case secret != clientSecret || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "kafka":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, "wrong secret "+secret+r.FormValue("client_secret"))
		default:
			s.issued.Add(1)
			expiry := time.Now().Add(life + time.Second)
			if r.URL.Path == "/expired" {
				expiry = time.Now().Add(-time.Hour)
			}
			claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, id, expiry.Unix()))
			fmt.Fprintf(w, `{"access_token":"%s.%s.","token_type":"Bearer","expires_in":%d}`, tokenHeader, claims, int(life.Seconds()))
		}
	}))
	s.TLS = serverTLS(certificate)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}
