package security

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func startFake(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, settings) {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))...)
	harness.Check(t, err)
	t.Cleanup(cluster.Close)
	return cluster, settings{"bootstrap.servers": cluster.ListenAddrs()[0]}
}

func startFakeTLS(t *testing.T, authority *identity, c *tls.Config, options ...kfake.Opt) settings {
	t.Helper()
	_, s := startFake(t, append(options, kfake.TLS(c))...)
	return s.with("security.protocol", "ssl", "ssl.ca.location", authority.certificateFile)
}

func TestPasswordMechanisms(t *testing.T) {
	t.Parallel()
	authority := newIdentity(t, "authority", nil)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			s := startFakeTLS(t, authority, serverTLS(newIdentity(t, "broker", authority)), kfake.EnableSASL(), kfake.Superuser(mechanism, "alice", password))
			s.with("security.protocol", "SASL_SSL").login(mechanism, "alice").expectAccess(t)
		})
	}
}

func TestServerCertificates(t *testing.T) {
	t.Parallel()
	authority, stranger := newIdentity(t, "authority", nil), newIdentity(t, "stranger", nil)
	serving := func(change func(*x509.Certificate)) settings {
		return startFakeTLS(t, authority, serverTLS(newIdentity(t, "broker", authority, change)))
	}
	misnamed := serving(func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"another-name"} })
	anyName := misnamed.with("ssl.endpoint.identification.algorithm", "none")
	anyName.expectAccess(t)
	expectRefusals(t, map[string]refusal{
		"another name":           {misnamed, "certificate is for another name"},
		"untrusted, of any name": {anyName.with("ssl.ca.location", stranger.certificateFile), "not trusted: set ssl.ca.location"},
		"expired":                {serving(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) }), "has expired"},
		"authority is a key":     {anyName.with("ssl.ca.location", authority.keyFile), "holds no certificate"},
	})
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	authority := newIdentity(t, "authority", nil)
	alice, server := newIdentity(t, "alice", authority), serverTLS(newIdentity(t, "broker", authority))
	server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	server.ClientCAs.AddCert(authority.Leaf)
	anonymous := startFakeTLS(t, authority, server)
	locked := anonymous.with("ssl.certificate.location", alice.certificateFile, "ssl.key.location", alice.lockedKeyFile)

	locked.with("ssl.key.password", keyPassword).expectAccess(t)
	locked.with("ssl.certificate.location", alice.bothFile, "ssl.key.location", alice.bothFile).expectAccess(t)
	expectRefusals(t, map[string]refusal{
		"none":           {anonymous, "wants a client certificate"},
		"no password":    {locked, "is encrypted: set ssl.key.password"},
		"wrong password": {locked.with("ssl.key.password", password), "ssl.key.password does not open the key"},
		"another's key":  {locked.with("ssl.key.location", authority.keyFile), "are not a pair"},
	})
}

func TestTokenEndpointFailures(t *testing.T) {
	t.Parallel()
	authority := newIdentity(t, "authority", nil)
	tokens := newTokenServer(t, newIdentity(t, "tokens", authority), time.Hour)
	cluster, s := startFake(t, kfake.EnableSASL(), kfake.TLS(serverTLS(newIdentity(t, "broker", authority))))
	// kfake has no OAUTHBEARER, and these logins fail before it would need any.
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return request.ResponseKind(), nil, true
	})
	s = s.with("security.protocol", "sasl_ssl", "ssl.ca.location", authority.certificateFile)
	expectRefusals(t, map[string]refusal{
		"wrong secret": {s.oauth(tokens.URL).with("sasl.oauthbearer.client.secret", password), "gave no token: HTTP 401 invalid_client"},
		"busy":         {s.oauth(tokens.URL + "/busy"), "gave no token: HTTP 503"},
		"unreachable":  {s.oauth("https://" + harness.Loopback(harness.FreePorts(t, 1)) + "/?key=" + secretMark), "cannot get a token from sasl.oauthbearer.token.endpoint.url"},
		"untrusted":    {s.oauth(newTokenServer(t, newIdentity(t, "stranger", nil), time.Hour).URL), "cannot get a token"},
	})
}
