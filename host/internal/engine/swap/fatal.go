package swap

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// PublishFatal tells the fleet why this instance stops. The topic keeps only the last such report.
// An instance that never got to run publishes nothing, since a refused start must change nothing.
func (f *Fleet) PublishFatal(ctx context.Context, report json.RawMessage) error {
	f.mu.Lock()
	started := f.started
	f.mu.Unlock()
	if !started || !f.versionLog.following() {
		return nil
	}
	if err := f.versionLog.sync(ctx, true); err != nil {
		return err
	}
	return f.append(ctx, record{Plugin: task.PipelineName, Fatal: report})
}

// LastFatal returns what any instance last gave to PublishFatal, or nil.
func (f *Fleet) LastFatal() json.RawMessage {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ledger.fatal
}

// ForgetFatal deletes the report that PublishFatal has published. The application must be stopped.
func ForgetFatal(ctx context.Context, cluster *kafka.Cluster, s config.Settings) error {
	f := &Fleet{cfg: Config{Settings: s, Log: slog.New(slog.DiscardHandler)}, changed: make(chan struct{}), ledger: newLedger()}
	f.versionLog = &localLog{reader: f}
	f.Connect(ctx, cluster)
	defer f.Disconnect()
	if err := <-f.firstSync; err != nil || f.LastFatal() == nil {
		return err
	}
	return f.versionLog.append(ctx, []message{{key: fatalKey}})
}
