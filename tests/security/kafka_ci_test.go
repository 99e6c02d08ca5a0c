//go:build ci

package security

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// securedKafka is Apache Kafka with ACLs, and a listener for each way in.
type securedKafka struct {
	authority *identity
	// adminAddress takes only the super user, in plaintext.
	adminAddress string
	// Each of these lacks only the client's own credentials.
	tls, mutualTLS, sasl settings
}

var asAdmin = kgo.SASL(plain.Auth{User: "admin", Pass: password}.AsMechanism())

func startSecuredKafka(t *testing.T) *securedKafka {
	authority := newIdentity(t, "authority", nil)
	first := harness.FreePorts(t, 5)
	var listeners []string
	addresses := map[string]string{}
	for i, name := range []string{"CONTROLLER", "ADMIN", "TLS", "MUTUAL", "LOGIN"} {
		addresses[name] = harness.Loopback(first + i)
		listeners = append(listeners, name+"://"+addresses[name])
	}
	const modules = "org.apache.kafka.common.security."
	adminLogin := fmt.Sprintf(`%splain.PlainLoginModule required username="admin" password=%[2]q user_admin=%[2]q;`, modules, password)
	harness.StartKafka(t,
		"listeners="+strings.Join(listeners, ","),
		"controller.quorum.voters=1@"+addresses["CONTROLLER"],
		"listener.security.protocol.map=CONTROLLER:SASL_PLAINTEXT,ADMIN:SASL_PLAINTEXT,TLS:SSL,MUTUAL:SSL,LOGIN:SASL_SSL",
		"inter.broker.listener.name=ADMIN",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:admin",
		"sasl.enabled.mechanisms=PLAIN",
		"sasl.mechanism.inter.broker.protocol=PLAIN",
		"sasl.mechanism.controller.protocol=PLAIN",
		"listener.name.controller.plain.sasl.jaas.config="+adminLogin,
		"listener.name.admin.plain.sasl.jaas.config="+adminLogin,
		"listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		fmt.Sprintf("listener.name.login.plain.sasl.jaas.config=%splain.PlainLoginModule required user_plain=%q;", modules, password),
		"listener.name.login.scram-sha-256.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
		"listener.name.login.scram-sha-512.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
		"listener.name.login.oauthbearer.sasl.jaas.config="+modules+`oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		"listener.name.login.oauthbearer.connections.max.reauth.ms=3600000",
		"listener.name.mutual.ssl.client.auth=required",
		"ssl.keystore.type=PEM", "ssl.keystore.location="+newIdentity(t, "broker", authority).bothFile,
		"ssl.truststore.type=PEM", "ssl.truststore.location="+authority.certificateFile,
	)
	trusting := settings{"security.protocol": "ssl", "ssl.ca.location": authority.certificateFile}
	k := &securedKafka{
		authority: authority, adminAddress: addresses["ADMIN"],
		tls:       trusting.with("bootstrap.servers", addresses["TLS"]),
		mutualTLS: trusting.with("bootstrap.servers", addresses["MUTUAL"]),
		sasl:      trusting.with("bootstrap.servers", addresses["LOGIN"], "security.protocol", "sasl_ssl"),
	}
	for user, mechanism := range map[string]kadm.ScramMechanism{"scram256": kadm.ScramSha256, "scram512": kadm.ScramSha512} {
		added, err := k.env(t).Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
		harness.Check(t, errors.Join(err, added.Error()))
	}
	return k
}

func (k *securedKafka) env(t *testing.T) *harness.Env {
	return harness.NewOn(t, k.adminAddress, asAdmin)
}

func (k *securedKafka) presenting(client *identity) settings {
	return k.mutualTLS.with("ssl.certificate.location", client.certificateFile, "ssl.key.location", client.keyFile)
}

func TestApacheKafka(t *testing.T) {
	k := startSecuredKafka(t)
	tokens := newTokenServer(t, newIdentity(t, "tokens", k.authority), 5*time.Second)
	scram := k.sasl.login("SCRAM-SHA-512", "scram512")

	t.Run("documented ACLs suffice", func(t *testing.T) {
		for user, s := range map[string]settings{
			"ANONYMOUS": k.tls.with("compression.type", "gzip"),
			"CN=alice":  k.presenting(newIdentity(t, "alice", k.authority)).with("compression.type", "snappy"),
			"scram256":  k.sasl.login("SCRAM-SHA-256", "scram256").with("compression.type", "lz4", "processing.guarantee", "exactly_once_alpha"),
			"scram512":  scram.with("compression.type", "zstd"),
			"plain":     k.sasl.login("PLAIN", "plain"),
			"service":   k.sasl.oauth(tokens.URL),
		} {
			t.Run(user, func(t *testing.T) { newApplication(t, k, s).expectSuccess(user) })
		}
	})

	t.Run("each documented ACL is needed", func(t *testing.T) {
		for _, missing := range documentedACLs(t) {
			t.Run(missing.String(), func(t *testing.T) { newApplication(t, k, scram).expectComplaint("scram512", missing) })
		}
	})

	t.Run("a pipeline runs without the topic of plugins", func(t *testing.T) {
		newApplication(t, k, scram).expectToRunWithoutSwaps("scram512")
	})

	t.Run("produce and consume name their ACL", func(t *testing.T) {
		app := newApplication(t, k, scram)
		app.grant("scram512", acl{"Topic", "INPUT", "Read"}, acl{"Topic", "OUTPUT", "Write"})
		expectError(t, app.start("{}", "produce", app.input), "ACL Write on topic", app.input)
		app.start("{}", "produce", app.output).ExpectExit(0)
		expectError(t, app.start("", "consume", app.output), "ACL Read on topic", app.output)
		app.start("", "consume", app.input).ExpectExit(0).WaitForStdout("country")
	})

	t.Run("tokens are renewed", func(t *testing.T) {
		app := newApplication(t, k, k.sasl.oauth(tokens.URL))
		app.grant("service", acl{"Topic", "INPUT", "Read"})
		before := tokens.issued.Load()
		follower := app.start("", "consume", app.input, "--follow")
		harness.Eventually(t, func() error {
			if issued := tokens.issued.Load() - before; issued < 3 {
				return fmt.Errorf("%d tokens issued", issued)
			}
			return nil
		})
		app.env.Produce(app.input, harness.Record("late", "{}"))
		follower.WaitForStdout(`"late"`)
	})

	t.Run("refusals", func(t *testing.T) {
		stranger := newIdentity(t, "stranger", nil)
		address := func(s settings) settings { return settings{"bootstrap.servers": s["bootstrap.servers"]} }
		adminPort := settings{"bootstrap.servers": k.adminAddress}
		expectRefusals(t, map[string]refusal{
			"wrong SCRAM password":    {scram.with("sasl.password", clientSecret), "refused the login"},
			"wrong PLAIN password":    {k.sasl.login("PLAIN", "nobody"), "refused the login"},
			"expired token":           {k.sasl.oauth(tokens.URL + "/expired"), "refused the token"},
			"mechanism not offered":   {adminPort.with("security.protocol", "sasl_plaintext").login("SCRAM-SHA-256", "scram256"), "does not offer this sasl.mechanism"},
			"no login":                {adminPort, "security.protocol"},
			"login not expected":      {scram.with("bootstrap.servers", k.tls["bootstrap.servers"]), "expects no login"},
			"plaintext to TLS":        {address(k.tls), "expects TLS"},
			"TLS to plaintext":        {k.tls.with("bootstrap.servers", k.adminAddress), "security.protocol"},
			"untrusted broker":        {k.tls.with("ssl.ca.location", stranger.certificateFile), "not trusted: set ssl.ca.location"},
			"no client certificate":   {k.mutualTLS, "wants a client certificate"},
			"untrusted client":        {k.presenting(newIdentity(t, "mallory", stranger)), "wants a client certificate"},
			"logged in, with no ACLs": {scram, `on topic "orders"`},
		})
	})
}
