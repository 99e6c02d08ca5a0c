// Package plugin holds what every role of a wasmstreams plugin uses: records,
// configuration, logs, metrics and schemas.
//
// A plugin is a main package with an empty main function. From an init function
// it calls Register in the package of each role that it has: deserializer,
// processor, serializer, handler or migration.
//
// The host may drop an instance at any time and may hand it a record again, so
// variables are only a cache. Keep state in stores, and start no goroutines.
//
// The SDK's structs may gain fields, so name the fields in their literals.
package plugin

import "github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"

// Record is a Kafka record on its way through a pipeline.
//
// A record that a plugin is given, and the bytes in it, last until the plugin's
// function returns. Replace its fields freely, but never write to their bytes.
type Record struct {
	// Key is in text form (see [value.Value.Key]). Nil is the null key, which
	// differs from an empty one.
	Key     []byte
	Value   value.Value
	Headers Headers
	// Timestamp is in milliseconds since the Unix epoch.
	Timestamp int64
	// Origin is ignored when a record is emitted.
	Origin Origin
}

// Origin is the input record that caused a record. A serializer gets the topic
// that the record is going to.
type Origin struct {
	Topic     string
	Partition int32
	Offset    int64
}

// Setup describes the place in the pipeline that an instance serves.
//
// To refuse a configuration, a setup function returns an error, or several
// through errors.Join. For a [*value.Error], whose path is taken to lie within
// the config, the host points at that line of the YAML.
type Setup struct {
	// Plugin and Node are names from the pipeline.
	Plugin string `doc:"plugin"`
	Node   string `doc:"node"`
	// Config is a map, perhaps empty. Read it with [value.Value.DecodeStrict].
	Config value.Value `doc:"config"`
	// Part is "key" or "value", for a deserializer or serializer.
	Part string `doc:"part"`
	// Topic is that of the source or sink, for a deserializer or serializer.
	// It is empty for a sink with several.
	Topic string `doc:"topic"`
}
