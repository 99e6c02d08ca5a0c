// Package abi holds the names and numbers of the plugin ABI. README.md in this
// folder is the specification.
package abi

// Version is the newest ABI version.
const Version = 1

// Names of the guest's exports, and of the module that it imports from.
const (
	MarkerPrefix      = "wasmstreams_abi_v"
	ExportBuffer      = "ws_buffer"
	ExportInit        = "ws_init"
	ExportDeserialize = "ws_deserialize"
	ExportSerialize   = "ws_serialize"
	ExportProcess     = "ws_process"
	ExportHandleError = "ws_handle_error"
	ExportMigrate     = "ws_migrate"
	HostModule        = "wasmstreams"
)

// Role is a job that a plugin can do.
type Role string

// The roles, as ws_init names them.
const (
	RoleDeserializer Role = "deserializer"
	RoleSerializer   Role = "serializer"
	RoleProcessor    Role = "processor"
	RoleHandler      Role = "handler"
	RoleMigration    Role = "migration"
)

// Kind says how to read a value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBytes
	KindDocument
)

// Event says why a processor is called.
type Event uint8

// The events.
const (
	EventRecord Event = iota
	EventTimer
	EventPunctuation
)

// Status says what an entry of a reply means.
type Status uint8

// The statuses. From a handler, StatusError stops the application.
const (
	StatusResult Status = iota
	StatusError
	StatusSkip
	StatusDeadLetter
	StatusSettled
)

// Clock is a source of time for timers and schedules.
type Clock uint8

// The clocks.
const (
	ClockStream Clock = iota
	ClockWall
	ClockWatermark
)

// Results of host calls that return data, other than a length.
const (
	NotFound = -1
	Retry    = -2
)

// FlagMayDeferWrites in a frame says that no result depends on which of its records makes a write.
const FlagMayDeferWrites = 1

// Sizes of the fixed layouts, in bytes.
const (
	FrameHeaderSize = 32
	RecordSize      = 72
	ReplyHeaderSize = 16
	EntrySize       = 56
	// ChangeRecordSize is that of a record which can point to an old row, and RowEntrySize that of an entry which can name its row.
	ChangeRecordSize = 80
	RowEntrySize     = 64
	// SourcedRecordSize is that of a record which also says where in the application's input it comes from.
	SourcedRecordSize = 88
)

// PrivatePrefix begins the keys of the store entries that are a plugin's bookkeeping.
// Queries do not list them, and migrations leave them as they are.
const PrivatePrefix = "\xffprivate/"

// Limits that no setting changes.
const (
	MaxDocumentDepth = 128
	MaxStoreKeySize  = 32 << 10
	MaxMetrics       = 64
)
