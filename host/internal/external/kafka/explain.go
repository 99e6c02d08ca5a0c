package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// explained is an error that a retry cannot fix, with advice on what to change.
type explained struct {
	cause  error
	advice string
}

func (e *explained) Error() string { return e.cause.Error() + "\n  " + e.advice }
func (e *explained) Unwrap() error { return e.cause }

// Explain adds advice to a login, certificate or ACL error, unless the error already has some. Other errors get no
// advice, but a hang-up is reworded; see hungUp.
func Explain(err error) error {
	if e := explanation(err); e != nil && e.cause == nil {
		return &explained{cause: err, advice: e.advice}
	}
	if guess, ok := errors.AsType[*kgo.ErrFirstReadEOF](err); ok {
		return hungUp{err, guess}
	}
	return err
}

// hungUp removes from an error's text franz-go's guess that TLS or SASL is missing. Connect has ruled that out, and a
// broker that is starting or stopping hangs up in the same way.
type hungUp struct{ cause, guess error }

func (h hungUp) Error() string {
	return strings.Replace(h.cause.Error(), h.guess.Error(), "the broker closed the connection", 1)
}

func (h hungUp) Unwrap() error { return h.cause }

// Fatal reports whether err needs a change of settings, credentials or ACLs,
// so that retrying cannot cure it.
func Fatal(err error) bool { return explanation(err) != nil }

// TopicError names the topic in err and, if access was refused, the ACL that
// is missing. operation is Kafka's name for it, such as Read or Write.
func TopicError(topic, operation string, err error) error {
	err = fmt.Errorf("topic %q: %w", topic, err)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		advice := fmt.Sprintf("this user needs the ACL %s on topic %q", operation, topic)
		if operation == "Describe" {
			advice += ", which comes with Read and with Write"
		}
		return &explained{err, advice + "; see docs/security.md"}
	}
	return Explain(err)
}

var adviceByCode = []struct {
	code   *kerr.Error
	advice string
}{
	{kerr.SaslAuthenticationFailed, "the broker refused the login: check sasl.mechanism and the credentials (sasl.username and sasl.password, sasl.oauthbearer.*, or the IAM role and its policy)"},
	{kerr.UnsupportedSaslMechanism, "the broker does not offer this sasl.mechanism on this port: choose one of its sasl.enabled.mechanisms"},
	{kerr.IllegalSaslState, "the broker expects no login on this port: set security.protocol to plaintext or ssl"},
	{kerr.TopicAuthorizationFailed, "this user lacks an ACL on a topic: Read on inputs, Write on outputs, or those for internal topics; see docs/security.md"},
	{kerr.GroupAuthorizationFailed, "this user needs the ACL Read on the group that application.id names; see docs/security.md"},
	{kerr.TransactionalIDAuthorizationFailed, `this user needs the ACL Write on the transactional ids that begin with application.id and "-"; see docs/security.md`},
	{kerr.ClusterAuthorizationFailed, "this user needs the ACL Write on some topic, or IdempotentWrite on the cluster; see docs/security.md"},
	{kerr.InvalidTransactionTimeout, "lower transaction.timeout.ms to the broker's transaction.max.timeout.ms, by default 900000"},
	{kerr.OffsetMetadataTooLarge, "raise the broker's offset.metadata.max.bytes to at least 64"},
}

// adviceByText is for errors that franz-go gives no type.
var adviceByText = map[string]string{
	`{"status":"invalid_token"`:                       "the broker refused the token: check that it trusts the issuer and audience, and that the clocks agree",
	`{"status":"insufficient_scope"`:                  "the broker refused the token: set sasl.oauthbearer.scope to the scope that it requires",
	"cannot determine the region":                     "AWS_MSK_IAM takes the region from the broker's name, and this one has none: set AWS_REGION",
	"plaintext connection speaking to a tls endpoint": "the broker expects TLS on this port: set security.protocol to ssl or sasl_ssl",
}

// explanation returns the *explained that err wraps, if any. Otherwise it returns new advice with a nil cause, or nil
// if there is no advice for err.
func explanation(err error) *explained {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*explained](err); ok {
		return e
	}
	for text, advice := range adviceByText {
		if strings.Contains(err.Error(), text) {
			return &explained{advice: advice}
		}
	}
	for _, known := range adviceByCode {
		if errors.Is(err, known.code) {
			return &explained{advice: known.advice}
		}
	}
	if advice := tlsAdvice(err); advice != "" {
		return &explained{advice: advice}
	}
	return nil
}

func tlsAdvice(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "the server's certificate is not trusted: set ssl.ca.location to the certificate of the authority that signed it"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "the server's certificate is for another name: connect by a name that it holds, or set ssl.endpoint.identification.algorithm to none"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the server's certificate is not valid: renew it, or check this machine's clock and ssl.ca.location"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS on this port: check security.protocol and the port"
	}
	// crypto/tls has no exported type for the alerts that it receives.
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate") {
		return "the server wants a client certificate from an authority that it trusts: check ssl.certificate.location and ssl.key.location"
	}
	return ""
}
