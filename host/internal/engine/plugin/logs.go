package plugin

import (
	"context"
	"log/slog"
	"time"
)

var guestLevels = [...]slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}

func (in *Instance) guestLog(a args) error {
	text, err := a.bytes(1)
	if err == nil {
		in.logLine(guestLevels[min(a.u32(0), uint32(len(guestLevels)-1))], text)
	}
	return err
}

func (in *Instance) logLine(level slog.Level, text []byte) {
	if !in.log.Enabled(context.Background(), level) {
		return
	}
	stats, limit := in.Version.Stats, in.Version.Plugin.Limits.LogsPerSecond
	stats.mu.Lock()
	if second := time.Now().Unix(); second != stats.logSecond {
		stats.logSecond, stats.logLines = second, 0
	}
	stats.logLines++
	line := stats.logLines
	stats.mu.Unlock()

	if line <= limit {
		in.log.Log(context.Background(), level, "Plugin says", "text", in.Redact(guestText(text)))
		return
	}
	stats.DroppedLogs.Add(1)
	if line == limit+1 {
		in.log.Warn("Dropping log lines of a plugin for the rest of this second; raise limits.logs to see them", "limit", limit)
	}
}
