package config

import (
	"cmp"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
	"github.com/wasmstreams/wasmstreams/host/internal/support/eventtime"
)

// defaultMaxAhead is also the most that Kafka 4 lets a producer write.
const defaultMaxAhead = time.Hour

// readTimestamp reads a source's timestamp, which is a path or a map.
func (s *Source) readTimestamp(v *yamlfile.Value) {
	s.MaxAhead = defaultMaxAhead
	if !v.IsMap() {
		s.Timestamp = readValuePath(v)
		return
	}
	v.Fields(fields["timestamp"]...)
	path, unit, pattern, zone := v.Get("path"), v.Get("unit"), v.Get("format"), v.Get("zone")
	if unit.IsSet() || pattern.IsSet() || zone.IsSet() {
		path.Required("placed_at")
	}
	s.Timestamp, s.MaxAhead = readValuePath(path), cmp.Or(v.Get("max_ahead").Span(time.Millisecond), defaultMaxAhead)
	s.TimeFormat = eventtime.Format{Unit: eventtime.Units[unit.OneOf("s", "ms", "us", "ns")], Pattern: pattern.Text()}

	var err error
	if zone.IsSet() {
		if s.TimeFormat.Zone, err = eventtime.LoadZone(zone.Text()); err != nil {
			zone.Errorf("is not valid: %v", err)
		}
	}
	switch err := eventtime.CheckPattern(pattern.Text()); {
	case !pattern.IsSet():
	case err != nil:
		pattern.Errorf("is not valid: %v", err)
	case unit.IsSet():
		unit.Errorf("is for numbers, and format for text: keep one of them")
	case !zone.IsSet() && !eventtime.HasOffset(pattern.Text()):
		pattern.Errorf("has no offset, so its times could be in any time zone: add one, as in zone: UTC")
	}
}
