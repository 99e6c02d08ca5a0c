package swap

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// Only the records of deployments have format 2.
	recordFormat = 2
	// keptVersions limits the length of a plugin's history, and keptCode limits the number of rollbacks in a row.
	keptVersions = 128
	keptCode     = 3
	fatalKey     = "fatal"
)

// record is one value in the first partition of the plugins topic. Exactly one of the fields after Sequence is set.
type record struct {
	Format   int    `json:"wasmstreams"`
	Plugin   string `json:"plugin"`
	Sequence int64  `json:"sequence,omitempty"`

	Version *version        `json:"version,omitempty"`
	Report  *InstanceReport `json:"report,omitempty"`
	Cutover *Offset         `json:"cutover,omitempty"`
	Step    *step           `json:"step,omitempty"`
	// Alive is a heartbeat from the author of a pending deployment.
	Alive bool `json:"alive,omitempty"`
	// File is the digest of an instance's new files, when they match the live deployment and so need no new one.
	File string `json:"file,omitempty"`
	// Fatal is why an instance has stopped, in the API's own form.
	Fatal json.RawMessage `json:"fatal,omitempty"`
}

func (r record) format() int {
	if r.Plugin == task.PipelineName {
		return recordFormat
	}
	return 1
}

// key returns the record's Kafka key. Records that compete for one sequence number or step get different keys, so that
// compaction cannot change which of them came first.
func (r record) key() string {
	switch {
	case r.Version != nil:
		return fmt.Sprintf("version/%s/%d/%s", r.Plugin, r.Sequence, r.Version.ID)
	case r.Step != nil:
		return fmt.Sprintf("step/%s/%d/%d/%s", r.Plugin, r.Sequence, r.Step.Number, r.Step.ID)
	case r.Fatal != nil:
		return fatalKey
	case r.Alive:
		return fmt.Sprintf("alive/%s/%d", r.Plugin, r.Sequence)
	case r.Report != nil:
		return fmt.Sprintf("report/%s/%d/%s", r.Plugin, r.Sequence, r.Report.Process)
	case r.Cutover != nil:
		return fmt.Sprintf("cutover/%s/%d/%s/%d", r.Plugin, r.Sequence, r.Cutover.Topic, r.Cutover.Partition)
	}
	return fmt.Sprintf("file/%s/%s", r.Plugin, r.File)
}

// version is one published decision on what a plugin runs or, for a deployment, what the whole pipeline is. A version
// is complete without any other record, and never changes.
type version struct {
	Sequence int64     `json:"-"`
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Origin   Origin    `json:"origin"`
	// Reason says why a rollback was made.
	Reason          string `json:"reason,omitempty"`
	ProbationMillis int64  `json:"probation_ms,omitempty"`
	Code            code   `json:"code"`
	// Earlier lists the code that successive rollbacks would return to, newest first.
	Earlier []code `json:"earlier,omitempty"`
	// File identifies the files that the version is based on. For a plugin, it is the fileFingerprint of what the
	// pipeline file says. For a deployment, it is the digest of the newest files of any instance.
	File string `json:"file"`
	// Request is the id that the caller gave to the request that made this version, if any.
	Request string `json:"request,omitempty"`

	// The remaining fields are for deployments. A Proposed deployment runs only once its last step has put it live.
	Proposed bool `json:"proposed,omitempty"`
	// Over is the deployment that was live before, and Author the process that made this one.
	Over   int64  `json:"over,omitempty"`
	Author string `json:"author,omitempty"`
	// Dropped and Irreversible are as in change.Review.
	Dropped      []string `json:"dropped,omitempty"`
	Irreversible string   `json:"irreversible,omitempty"`
}

func (v *version) probation() time.Duration {
	return time.Duration(v.ProbationMillis) * time.Millisecond
}

// reversible reports whether the version is rolled back when it fails.
func (v *version) reversible() bool {
	return len(v.Earlier) > 0 && (v.Origin == FromSwap || v.Origin == FromReload || v.Origin == FromDeploy)
}

func (v *version) successor(origin Origin, c code) *version {
	earlier := append([]code{v.Code}, v.Earlier...)
	return &version{
		Sequence: v.Sequence + 1, ID: rand.Text(), Time: time.Now().UTC().Truncate(time.Millisecond), Origin: origin,
		Code: c, Earlier: earlier[:min(len(earlier), keptCode)], File: v.File,
	}
}

func (v *version) rollback(reason string) *version {
	next := v.successor(FromRollback, v.Earlier[0])
	next.Reason, next.Earlier = reason, slices.Clone(v.Earlier[1:])
	return next
}

// uploadsNotIn lists the modules that v needs and other does not.
func (v *version) uploadsNotIn(other *version) (uploads []upload) {
	kept := append([]code{other.Code}, other.Earlier...)
	for _, c := range append([]code{v.Code}, v.Earlier...) {
		shared := slices.ContainsFunc(kept, func(k code) bool { return k.Upload == c.Upload })
		if c.Upload != (upload{}) && !shared && !slices.Contains(uploads, c.Upload) {
			uploads = append(uploads, c.Upload)
		}
	}
	return uploads
}

// code is what a version runs. For a plugin, that is a module and its configs, as JSON with each ${…} unexpanded. For a
// deployment, it is a Bundle.
type code struct {
	Digest string `json:"sha256"`
	// Builtin names a module that each instance takes from its own binary. Any other has an Upload.
	Builtin string `json:"builtin,omitempty"`
	Upload  upload `json:"upload,omitzero"`
	Config  string `json:"config"`
	// Nodes holds the config of each processor that uses the plugin, by Node.ID.
	Nodes map[string]string `json:"nodes,omitempty"`
	// LastRebuild is the sequence number of the last version that asked for the plugin's globals to be rebuilt.
	LastRebuild int64 `json:"generation,omitempty"`
	// Plugins and Outline are set only for a Bundle. Their keys are plugin names and Node.StoredID respectively.
	Plugins map[string]pluginBase      `json:"plugins,omitempty"`
	Outline map[string]plan.NodeDigest `json:"outline,omitempty"`
}

// upload locates a module in the second partition of the topic.
type upload struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
	Chunks int    `json:"chunks"`
}

func (u upload) key(chunk int) string { return fmt.Sprintf("module/%s/%d", u.ID, chunk) }

const emptyConfig = "{}"

// fingerprint is the same for code that behaves the same. It leaves out the digest of a built-in plugin, so that
// upgrading wasmstreams does not look like a deployment.
func (c code) fingerprint() string {
	parts := map[string]string{"module": c.Digest, "config": c.Config}
	if c.Builtin != "" {
		parts["module"] = c.Builtin
	}
	for node, config := range c.Nodes {
		if config != emptyConfig {
			parts["node "+node] = config
		}
	}
	text, _ := json.Marshal(parts) // Strings always marshal.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// ledger is the state that results from applying the records of the plugins topic in order. A version counts only if
// its sequence number is higher than that of every version before it. So every reader arrives at the same current
// version, however much has been compacted away.
type ledger struct {
	plugins map[string]*pluginLedger
	entryOf map[string]*entry
	fatal   json.RawMessage
	// withheld holds this instance's latest errors whose text it has published only in part, oldest first.
	withheld []withheldError
}

// pluginLedger is the ledger of one plugin.
type pluginLedger struct {
	// current is nil for a plugin that was never swapped.
	current *version
	entries map[int64]*entry
	// newestFile is the digest of the files that an instance has last deployed or taken up.
	newestFile string
}

// entry holds all the records that have one sequence number, by key.
type entry struct {
	pluginLedger *pluginLedger
	sequence     int64
	version      *version
	records      map[string]record
	// steps holds the first step that was published with each number. heard is when this instance last read the
	// version, one of those steps or a heartbeat.
	steps []step
	heard time.Time
}

func newLedger() *ledger {
	return &ledger{plugins: map[string]*pluginLedger{}, entryOf: map[string]*entry{}}
}

func (l *ledger) of(name string) *pluginLedger {
	if l.plugins[name] == nil {
		l.plugins[name] = &pluginLedger{entries: map[int64]*entry{}}
	}
	return l.plugins[name]
}

var errForeignRecord = errors.New("the record was not written by wasmstreams")

// fold applies the next record of the topic to the ledger. A nil value is a tombstone.
func (l *ledger) fold(key string, value []byte) error {
	if value == nil {
		if key == fatalKey {
			l.fatal = nil
		}
		if p := l.entryOf[key]; p != nil {
			delete(l.entryOf, key)
			delete(p.records, key)
			if len(p.records) == 0 {
				delete(p.pluginLedger.entries, p.sequence)
			}
		}
		return nil
	}
	var r record
	if err := json.Unmarshal(value, &r); r.Format > recordFormat {
		return fmt.Errorf("the record has format %d, and this release reads format %d; run a newer wasmstreams", r.Format, recordFormat)
	} else if err != nil || r.Format != r.format() || r.key() != key {
		return errForeignRecord
	}

	if r.Fatal != nil {
		l.fatal = r.Fatal
		return nil
	}
	b := l.of(r.Plugin)
	if r.File != "" {
		b.newestFile = r.File
		return nil
	}
	p := b.entries[r.Sequence]
	if p == nil {
		p = &entry{pluginLedger: b, sequence: r.Sequence, records: map[string]record{}}
		b.entries[r.Sequence] = p
	}
	p.records[key], l.entryOf[key] = r, p
	last := p.lastStep()
	switch {
	case r.Version != nil && r.Sequence > b.sequence():
		r.Version.Sequence = r.Sequence
		b.current, p.version = r.Version, r.Version
	case r.Step != nil && p.version != nil && r.Step.Number == last.Number+1 && last.Outcome == "":
		p.steps = append(p.steps, *r.Step)
	case !r.Alive:
		return nil
	}
	if p.heard = time.Now(); !r.Alive && b.outcome(p.version) == Live {
		b.newestFile = p.version.File
	}
	return nil
}

func (b *pluginLedger) sequence() int64 {
	if b.current == nil {
		return 0
	}
	return b.current.Sequence
}

func (b *pluginLedger) version(sequence int64) *version {
	if p := b.entries[sequence]; p != nil {
		return p.version
	}
	return nil
}

// unproven reports whether an instance that starts with v must put v on probation. It is not enough that the probation
// time has passed, since v may have failed just before every instance stopped.
func (b *pluginLedger) unproven(v *version) bool {
	if !v.reversible() || v.probation() == 0 {
		return false
	}
	return time.Since(v.Time) < v.probation() || !b.passed(v)
}

// passed reports whether v needs no probation, or has passed it on some instance.
func (b *pluginLedger) passed(v *version) bool {
	if p := b.entries[v.Sequence]; p != nil {
		for _, r := range p.records {
			if r.Report != nil && r.Report.State == Live {
				return true
			}
		}
	}
	return !v.reversible() || v.probation() == 0
}

func (b *pluginLedger) expired(sequence int64) bool {
	return sequence <= b.sequence()-keptVersions && sequence != b.current.Over
}

func (b *pluginLedger) expiredKeys() (keys []string) {
	for sequence, p := range b.entries {
		if b.expired(sequence) {
			for key := range p.records {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
