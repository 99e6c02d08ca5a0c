package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/credentials"
)

// securityOptions returns the TLS and SASL options that every client needs.
func securityOptions(ctx context.Context, s config.Security) (options []kgo.Opt, err error) {
	if s.TLS() {
		c, err := credentials.TLS(s, "")
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(c))
	}
	if s.SASL() {
		login, err := mechanism(ctx, s)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(login))
	}
	return options, nil
}

func mechanism(ctx context.Context, s config.Security) (sasl.Mechanism, error) {
	user, password := s.Username, s.Password.Reveal()
	switch s.Mechanism {
	case config.MechanismOAuthBearer:
		return newOAuthMechanism(s)
	case config.MechanismAWSIAM:
		return newIAMMechanism(ctx)
	case config.MechanismScramSHA256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case config.MechanismScramSHA512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	default:
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
}
