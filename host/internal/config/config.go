// Package config turns a pipeline's YAML into a checked Config.
package config

import "time"

// Config is a pipeline file with every default filled in and every path
// absolute. Lists keep the order of the file.
type Config struct {
	Path     string
	Settings Settings
	Topics   []Topic
	// Plugins holds the declared plugins, and each built-in one that is used.
	Plugins    map[string]Plugin
	Globals    []Global
	Stores     map[string]Store
	Sources    []Source
	Processors []Processor
	Sinks      []Sink
}

// Position is a place in a file. Line and Column count from 1.
type Position struct {
	File         string
	Line, Column int
}

// Ref is a name, with the place that uses it. The zero Ref means none.
type Ref struct {
	Name string
	Pos  Position
}

// Topic is a topic to create when it is missing.
type Topic struct {
	Ref
	Partitions int32
	Compact    bool
	Seed       *Seed
}

// Seed is a file that fills a topic of the embedded broker once.
type Seed struct {
	File string
	// Key is a path into each value; empty leaves the keys null.
	Key string
}

// Plugin says where a module comes from. Exactly one of Builtin, Module and
// Source is set.
type Plugin struct {
	Ref
	Builtin string
	Module  string
	Source  string
	SHA256  string
	Limits  Limits
	Config  PluginConfig
}

// Limits bounds one plugin.
type Limits struct {
	MemoryBytes   int64
	Time          time.Duration
	EmitBytes     int64
	WriteBytes    int64
	LogsPerSecond int
	ModuleBytes   int64
}

// Global is a store that every instance fills from every partition of a topic.
type Global struct {
	Ref
	Topic                       Ref
	Key, Value, Plugin, OnError Ref
	Config                      PluginConfig
}

// Store holds the options of a task store.
type Store struct {
	Ref
	// TTL of zero keeps entries for ever.
	TTL       time.Duration
	WallClock bool
	// Changelog is empty for the default topic name.
	Changelog string
}

// Source reads a topic.
type Source struct {
	Ref
	Topic               Ref
	Key, Value, OnError Ref
	// Timestamp is a path into the value, or empty for the Kafka timestamp.
	Timestamp string
}

// Processor runs a plugin on the records of its parents.
type Processor struct {
	Ref
	// From holds NODE or NODE.OUTPUT.
	From            []Ref
	Plugin, OnError Ref
	Stores, Globals []Ref
	// Repartition is nil when the file does not mention it.
	Repartition *Repartition
	Config      PluginConfig
}

// Repartition routes a processor's input by key through an internal topic.
type Repartition struct {
	Enabled bool
	Key     Ref
	// Partitions of zero takes the default.
	Partitions int32
}

// Sink writes to Topic, or to the topic within Topics that a processor chose.
type Sink struct {
	Ref
	From                []Ref
	Topic               Ref
	Topics              []string
	Key, Value, OnError Ref
}
