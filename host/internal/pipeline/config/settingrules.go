package config

import (
	"cmp"
	"strings"
	"time"
)

// complete fills the defaults, and checks the rules, that involve more than one
// setting.
func (s *Settings) complete(given givenSettings) {
	checkTopicName(given.get("application.id").Required("orders"))
	given.get("bootstrap.servers").Required(embedded)
	checkTopicName(given.get("errors.dead.letter.queue.topic.name"))
	s.DeadLetterTopic = cmp.Or(s.DeadLetterTopic, s.ApplicationID+"-dead-letters")
	if s.ReplicationFactor == 0 {
		given.get("replication.factor").Expected("1 or more, or -1 for the broker's default")
	}
	s.completeTimes(given)
	s.completeAPI(given)
	s.checkSchemaRegistry(given)
	if s.Embedded {
		// So --set bootstrap.servers=embedded tries a production file as it is.
		s.Security = Security{Protocol: "plaintext"}
	} else if !given.get("security.protocol").Failed() {
		s.Security.checkSASL(given)
		s.Security.checkTLS(given)
	}
}

func (s *Settings) completeTimes(given givenSettings) {
	exactlyOnce := s.Guarantee == ExactlyOnceV2 || s.Guarantee == ExactlyOnceAlpha
	if !given.has("commit.interval.ms") {
		s.CommitInterval = 30 * time.Second
		if exactlyOnce {
			s.CommitInterval = 100 * time.Millisecond
		}
	}
	if exactlyOnce {
		// A transaction stays open for a whole interval, and then needs time to commit.
		if !given.has("transaction.timeout.ms") && s.CommitInterval > s.TransactionTimeout/2 {
			// By default a broker allows no longer transaction than this.
			const longest = 15 * time.Minute
			s.CommitInterval = min(s.CommitInterval, longest-s.TransactionTimeout)
			s.TransactionTimeout += s.CommitInterval
		}
		given.below("commit.interval.ms", s.CommitInterval, "transaction.timeout.ms", s.TransactionTimeout)
	}
	given.below("heartbeat.interval.ms", s.HeartbeatInterval, "session.timeout.ms", s.SessionTimeout)
	if s.Linger > time.Minute {
		given.get("linger.ms").Expected("at most 60000")
	}
}

// below notes two times that are out of order, at the one that the user wrote.
func (g givenSettings) below(shortName string, short time.Duration, longName string, long time.Duration) {
	switch {
	case short < long || g.get(shortName).Failed() || g.get(longName).Failed():
	case g.has(shortName):
		g.get(shortName).Errorf("must be less than %s, which is %d: lower this one or raise that", longName, long.Milliseconds())
	default:
		g.get(longName).Errorf("must be more than %s, which is %d: raise this one or lower that", shortName, short.Milliseconds())
	}
}

// needs notes each of the required settings that name is given without.
func (g givenSettings) needs(name string, required ...string) {
	var missing []string
	for _, other := range required {
		if !g.has(other) {
			missing = append(missing, other)
		}
	}
	if g.has(name) && len(missing) > 0 {
		g.get(name).Errorf("needs %s: add what is missing", strings.Join(missing, " and "))
	}
}

// unused notes each of the settings that is given, though it would do nothing.
func (g givenSettings) unused(remedy string, names ...string) {
	for _, name := range names {
		if g.has(name) {
			g.get(name).Errorf("would not be used: %s, or remove it", remedy)
		}
	}
}

func (s *Settings) completeAPI(given givenSettings) {
	listen := given.get("api.listen")
	if !listen.IsSet() {
		listen, s.API.Listen = given.get("application.server"), s.ApplicationServer
	}
	given.needs("api.listen", "application.server")
	given.needs("api.tls.certificate.location", "api.tls.key.location")
	given.needs("api.tls.key.location", "api.tls.certificate.location")
	if s.API.Listen != "" && !s.API.Loopback() && !given.has("api.token") {
		listen.Errorf("is open to other machines, so api.token is required: add api.token: ${API_TOKEN}, or listen on 127.0.0.1")
	}
	if s.API.Token.IsSet() && s.API.Token == s.API.ReadToken {
		given.get("api.read.token").Errorf("equals api.token, so it would allow changes too: choose another")
	}
}

func (s *Settings) checkSchemaRegistry(given givenSettings) {
	const (
		url, user   = "schema.registry.url", "schema.registry.basic.auth.user.info"
		bearer, ssl = "schema.registry.bearer.auth.", "schema.registry.ssl."
		endpoint    = bearer + "issuer.endpoint.url"
	)
	for _, name := range []string{user, bearer + "token", ssl + "ca.location"} {
		given.needs(name, url)
	}
	given.needs(endpoint, url, bearer+"client.id", bearer+"client.secret")
	for _, name := range []string{"client.id", "client.secret", "scope"} {
		given.needs(bearer+name, endpoint)
	}
	switch {
	case given.has(endpoint):
		given.unused("remove "+endpoint, user, bearer+"token")
	case given.has(bearer + "token"):
		given.unused("remove "+bearer+"token", user)
	default:
		given.unused("add "+bearer+"token or "+endpoint, bearer+"logical.cluster", bearer+"identity.pool.id")
	}
	given.needs(ssl+"certificate.location", url, ssl+"key.location")
	given.needs(ssl+"key.location", ssl+"certificate.location")
	given.needs(ssl+"key.password", ssl+"key.location")
	if info := s.SchemaRegistry.UserInfo; info.IsSet() && !strings.Contains(info.Reveal(), ":") {
		given.get(user).Expected("USER:PASSWORD")
	}
}

func (s *Security) checkSASL(given givenSettings) {
	password := []string{"sasl.username", "sasl.password"}
	oauth := []string{"sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret", "sasl.oauthbearer.token.endpoint.url"}
	switch {
	case !s.SASL():
		given.unused("set security.protocol to sasl_ssl or sasl_plaintext", append(password, oauth...)...)
	case s.Mechanism == "":
		given.needs("security.protocol", "sasl.mechanism")
	case s.Mechanism == MechanismAWSIAM && !s.TLS():
		given.get("security.protocol").Errorf("has no TLS, so AWS_MSK_IAM would send a signed login that anyone on the way could use: set it to sasl_ssl")
	case s.Mechanism == MechanismAWSIAM:
		given.unused("AWS_MSK_IAM finds its credentials as AWS's own tools do; choose another sasl.mechanism", append(password, oauth...)...)
	case s.Mechanism == MechanismOAuthBearer:
		given.needs("sasl.mechanism", oauth...)
		given.unused("set sasl.mechanism to PLAIN or a SCRAM mechanism", password...)
	default:
		given.needs("sasl.mechanism", password...)
		given.unused("set sasl.mechanism to OAUTHBEARER", oauth...)
	}
}

func (s *Security) checkTLS(given givenSettings) {
	if !s.TLS() {
		given.unused("set security.protocol to ssl or sasl_ssl", "ssl.ca.location", "ssl.certificate.location", "ssl.key.location", "ssl.key.password")
		return
	}
	given.needs("ssl.certificate.location", "ssl.key.location")
	given.needs("ssl.key.location", "ssl.certificate.location")
	given.needs("ssl.key.password", "ssl.key.location")
}
