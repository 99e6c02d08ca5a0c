package kafka

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestABrokerThatHangsUpIsNotBlamedOnTLS(t *testing.T) {
	guess := &kgo.ErrFirstReadEOF{}
	err := Explain(Explain(fmt.Errorf("committing: %w", guess)))
	if err.Error() != "committing: the broker closed the connection" || !Transient(err) || !errors.Is(err, guess) {
		t.Fatal(err)
	}
}

func TestExplainAdvisesOnceAndKeepsTheCause(t *testing.T) {
	err := Explain(Explain(TopicError("orders", "Read", kerr.TopicAuthorizationFailed)))
	if !errors.Is(err, kerr.TopicAuthorizationFailed) || !Fatal(err) || strings.Count(err.Error(), "\n") != 1 || !strings.Contains(err.Error(), `ACL Read on topic "orders"`) {
		t.Fatal(err)
	}
	if passing := kerr.NotCoordinator; Fatal(passing) || Explain(passing).Error() != passing.Error() || Explain(nil) != nil || Fatal(nil) {
		t.Fatal("an error that passes was explained")
	}
}
