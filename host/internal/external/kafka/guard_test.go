package kafka

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestGuardedWritesKeepTLSAndStopWhenRefused(t *testing.T) {
	// It is here for its certificate.
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(&tls.Config{Certificates: web.TLS.Certificates}))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	connect := func(extra ...kgo.Opt) *kgo.Client {
		trust := web.Client().Transport.(*http.Transport).TLSClientConfig
		client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DialTLSConfig(trust)}, extra...)...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return client
	}

	var refuse atomic.Bool
	refusal := errors.New("refused")
	guarded := connect((&Cluster{admin: connect()}).guardWrites(func() error {
		if refuse.Load() {
			return refusal
		}
		return nil
	})...)
	if err := guarded.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
	refuse.Store(true)
	if err := guarded.Ping(t.Context()); !errors.Is(err, refusal) {
		t.Errorf("a refused write gave %v", err)
	}
}
