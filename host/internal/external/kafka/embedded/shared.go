package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"
)

const (
	takeoverInterval = 100 * time.Millisecond
	// joinTimeout bounds the wait for a host that is starting or stopping.
	joinTimeout = time.Minute
)

// Shared is one process's use of the broker that several may need. The first
// to come runs it. When that one ends or dies, another takes over on the same
// port, so to the rest it is a broker that restarted.
type Shared struct {
	port int
	// hosted is nil while another process runs the broker.
	hosted *Broker
	stop   context.CancelFunc
	done   chan struct{}
}

// Join starts the broker in dir, or uses the one that is running there.
func Join(ctx context.Context, dir string, port int, log *slog.Logger) (*Shared, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, joinTimeout,
		fmt.Errorf("another process holds the embedded broker in %s but does not answer", dir))
	defer cancel()
	for {
		broker, err := Start(dir, port, log)
		if err == nil {
			return &Shared{port: broker.port, hosted: broker}, nil
		}
		if !errors.Is(err, errInUse) {
			return nil, err
		}
		if running := readPort(dir, openFile); running != 0 && listening(running) {
			if port != 0 && port != running {
				return nil, fmt.Errorf("the embedded broker in %s is already running on port %d, not %d", dir, running, port)
			}
			log.Debug("Using the embedded broker of another process", "address", address(running))
			return standBy(dir, running, log), nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(takeoverInterval):
		}
	}
}

func listening(port int) bool {
	conn, err := net.DialTimeout("tcp", address(port), time.Second)
	return err == nil && conn.Close() == nil
}

func standBy(dir string, port int, log *slog.Logger) *Shared {
	ctx, stop := context.WithCancel(context.Background())
	s := &Shared{port: port, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		for wait := takeoverInterval; s.hosted == nil; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			var err error
			if s.hosted, err = Start(dir, port, log); err != nil && !errors.Is(err, errInUse) {
				log.Warn("Cannot take over the embedded broker", "error", err)
				wait = min(2*wait, 30*time.Second)
			}
		}
	}()
	return s
}

// Address returns the host and port that clients connect to.
func (s *Shared) Address() string { return address(s.port) }

// Close stops the broker if this process runs it.
func (s *Shared) Close() error {
	if s.stop != nil {
		s.stop()
		<-s.done
	}
	if s.hosted == nil {
		return nil
	}
	return s.hosted.Close()
}
