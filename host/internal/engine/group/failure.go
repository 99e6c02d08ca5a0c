package group

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

const failureLogInterval = 10 * time.Second

// transient reports whether the request that ended in err is worth repeating
// as it is, and logs the outage if so.
func (m *Member) transient(err error) bool {
	transient := kafka.Transient(err)
	if transient {
		m.failures.failed(err)
	} else {
		m.failures.answered()
	}
	return transient
}

// explain adds the group's name, and advice if there is any, to an error that ends Run.
func (m *Member) explain(err error) error {
	if errors.Is(err, kerr.InvalidSessionTimeout) {
		err = fmt.Errorf("session.timeout.ms is %d, outside the broker's group.min.session.timeout.ms "+
			"and group.max.session.timeout.ms (by default 6000 and 1800000): %w", m.sessionTimeout.Milliseconds(), err)
	}
	return fmt.Errorf("group %q: %w", m.group, kafka.Explain(err))
}

// foreignGroup returns an error that says what other kind of client uses our group id.
func (m *Member) foreignGroup(ctx context.Context) error {
	user := "another kind of client"
	if g, err := Fetch(ctx, m.client, m.group); err == nil {
		user = ForeignUser(g)
	}
	return fmt.Errorf("it is in use by %s: stop that, or choose another application.id", user)
}

// failureLog logs an outage of the coordinator when it begins, once in each failureLogInterval, and when it ends.
type failureLog struct {
	log *slog.Logger

	mu     sync.Mutex
	logged time.Time
}

func (f *failureLog) failed(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.logged) >= failureLogInterval {
		f.logged = time.Now()
		f.log.Warn("Cannot reach the group's coordinator; retrying", "error", kafka.Explain(err))
	}
}

func (f *failureLog) answered() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.logged.IsZero() {
		f.logged = time.Time{}
		f.log.Info("The group's coordinator answers again")
	}
}
