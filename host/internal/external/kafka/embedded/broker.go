// Package embedded runs a Kafka-compatible broker inside this process, for
// trying, developing and testing.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"

	"github.com/wasmstreams/wasmstreams/host/internal/support/gitignore"
)

// The contents of a broker's folder.
const (
	lockFile = "lock"
	// portFile keeps the last port, so that clients find a restarted broker.
	portFile = "port"
	// openFile exists from start to clean stop; found at start, it means a crash.
	openFile = "open"
	dataDir  = "data"
)

var errInUse = errors.New("another process is running a broker there")

// Dir returns the broker's folder within a state directory.
func Dir(stateDir string) string { return filepath.Join(stateDir, "broker") }

// Broker is a broker that this process runs.
type Broker struct {
	dir     string
	port    int
	lock    *flock.Flock
	journal *commitJournal
	cluster *kfake.Cluster
}

// Start runs a broker on loopback with its topics in dir, which no other
// process may be using. Port zero takes the last one used, or any free one.
func Start(dir string, port int, log *slog.Logger) (*Broker, error) {
	b := &Broker{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	if err := b.start(port, log); err != nil {
		_ = b.lock.Close()
		return nil, fmt.Errorf("cannot start the embedded broker in %s: %w", dir, err)
	}
	log.Info("Started the embedded broker, which is for trying, developing and testing, not for production",
		"address", b.Address(), "dir", dir)
	return b, nil
}

func (b *Broker) start(port int, log *slog.Logger) error {
	if err := gitignore.MakeDir(b.dir); err != nil {
		return err
	}
	data := filepath.Join(b.dir, dataDir)
	if err := os.MkdirAll(data, 0o750); err != nil {
		return err
	}
	if locked, err := b.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errInUse
	}
	if _, err := os.Stat(filepath.Join(b.dir, openFile)); err == nil {
		if err := recoverFromCrash(data); err != nil {
			return fmt.Errorf("recovering from a crash: %w", err)
		}
	}
	listener, err := b.listen(port)
	if err != nil {
		return err
	}
	if err := b.serve(listener, data, log); err != nil {
		_ = listener.Close()
		return err
	}
	return nil
}

func (b *Broker) listen(port int) (net.Listener, error) {
	if port != 0 {
		return net.Listen("tcp", address(port))
	}
	if listener, err := net.Listen("tcp", address(readPort(b.dir, portFile))); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", address(0))
}

func (b *Broker) serve(listener net.Listener, data string, log *slog.Logger) (err error) {
	b.port = listener.Addr().(*net.TCPAddr).Port
	for _, name := range []string{portFile, openFile} {
		if err := os.WriteFile(filepath.Join(b.dir, name), []byte(strconv.Itoa(b.port)), 0o640); err != nil {
			return err
		}
	}
	if err := restoreEnds(data); err != nil {
		return err
	}
	if b.journal, err = openCommitJournal(data); err != nil {
		return err
	}
	// No request may arrive before the journal is watching.
	gate := gatedListener{listener, make(chan struct{})}
	defer close(gate.open)
	b.cluster, err = kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return gate, nil }),
		kfake.DataDir(data),
		kfake.ClusterID("wasmstreams-embedded"),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(100*time.Millisecond),
		kfake.GroupMaxSessionTimeout(30*time.Minute),
		kfake.WithLogger(brokerLog{log}),
		// kfake's cleaner lets open transactions supersede committed values, and
		// expires compacted topics. It has no switch, so it waits a century.
		kfake.BrokerConfigs(map[string]string{
			"log.cleaner.backoff.ms": strconv.FormatInt((100 * 365 * 24 * time.Hour).Milliseconds(), 10),
		}),
	)
	if err != nil {
		return errors.Join(err, b.journal.close())
	}
	b.journal.watch(b.cluster)
	rememberEnds(b.cluster, data)
	limitFetchesByPartition(b.cluster)
	return nil
}

// Address returns the host and port that clients connect to.
func (b *Broker) Address() string { return address(b.port) }

// Close saves the broker's state and stops it.
func (b *Broker) Close() error {
	b.cluster.Close()
	return errors.Join(b.journal.close(), os.Remove(filepath.Join(b.dir, openFile)), b.lock.Close())
}

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// readPort returns zero when the file names no port.
func readPort(dir, name string) int {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	port, _ := strconv.Atoi(string(text))
	return port
}

type gatedListener struct {
	net.Listener
	open chan struct{}
}

func (l gatedListener) Accept() (net.Conn, error) {
	<-l.open
	return l.Listener.Accept()
}

// brokerLog passes on kfake's errors. Its warnings are mostly about slowness.
type brokerLog struct{ log *slog.Logger }

func (l brokerLog) Logf(from kfake.LogLevel, format string, args ...any) {
	level := config.LevelTrace
	switch from {
	case kfake.LogLevelError:
		level = slog.LevelError
	case kfake.LogLevelWarn:
		level = slog.LevelDebug
	}
	if ctx := context.Background(); l.log.Enabled(ctx, level) {
		l.log.Log(ctx, level, fmt.Sprintf(format, args...))
	}
}
