package kafka

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// clientLog shows franz-go's log only at debug and trace level. Anything important in that log also reaches the caller
// as an error, or is logged by the connectionMonitor.
type clientLog struct{ log *slog.Logger }

func (l clientLog) Level() kgo.LogLevel {
	switch ctx := context.Background(); {
	case l.log.Enabled(ctx, config.LevelTrace):
		return kgo.LogLevelInfo
	case l.log.Enabled(ctx, slog.LevelDebug):
		return kgo.LogLevelWarn
	}
	return kgo.LogLevelNone
}

func (l clientLog) Log(from kgo.LogLevel, message string, attrs ...any) {
	level := config.LevelTrace
	if from <= kgo.LogLevelWarn {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, message, attrs...)
}
