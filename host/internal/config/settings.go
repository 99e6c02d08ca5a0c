package config

import (
	"log/slog"
	"time"
)

// Guarantee is a value of processing.guarantee.
type Guarantee string

// The processing guarantees.
const (
	AtLeastOnce      Guarantee = "at_least_once"
	ExactlyOnceV2    Guarantee = "exactly_once_v2"
	ExactlyOnceAlpha Guarantee = "exactly_once_alpha"
)

// Settings is the settings section.
type Settings struct {
	ApplicationID string
	// Brokers is empty when Embedded is set.
	Brokers  []string
	Embedded bool
	// EmbeddedPort of zero takes any free port.
	EmbeddedPort int
	StateDir     string
	Guarantee    Guarantee

	Poll           time.Duration
	CommitInterval time.Duration
	Threads        int
	CacheBytes     int64
	// MaxTaskIdle is negative to never wait for an empty input.
	MaxTaskIdle time.Duration
	// AutoOffsetReset is earliest, latest or none.
	AutoOffsetReset string
	// FailOnInvalidGlobalOffset exits where a global would be rebuilt.
	FailOnInvalidGlobalOffset bool
	DeadLetterTopic           string

	StandbyReplicas          int
	MaxWarmupReplicas        int
	AcceptableRecoveryLag    int64
	ProbingRebalanceInterval time.Duration
	SessionTimeout           time.Duration
	HeartbeatInterval        time.Duration
	MaxPollInterval          time.Duration
	TransactionTimeout       time.Duration
	StateCleanupDelay        time.Duration
	RepartitionPurgeInterval time.Duration

	// ReplicationFactor of -1 takes the broker's default.
	ReplicationFactor int16
	// Compression is none, gzip, snappy, lz4 or zstd.
	Compression    string
	Linger         time.Duration
	MaxRequestSize int

	// ApplicationServer is the advertised address of the API; empty turns it off.
	ApplicationServer string

	LogLevel slog.Level
	// LogLevels overrides LogLevel by component.
	LogLevels map[string]slog.Level
	// LogFormat is text or json.
	LogFormat string
}
