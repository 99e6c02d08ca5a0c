package plugin

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/runtime"
)

// minStartTime is the shortest time limit for starting a guest, even if its limit for a record is shorter.
const minStartTime = 5 * time.Second

// Setup is what an instance is told as it starts.
type Setup struct {
	Role abi.Role `cbor:"role"`
	Node string   `cbor:"node"`
	// Part is key or value, for a format.
	Part    string   `cbor:"part"`
	Topic   string   `cbor:"topic"`
	Parents []string `cbor:"parents"`
	Stage   string   `cbor:"stage,omitempty"`
	Stores  []string `cbor:"stores"`
	Globals []string `cbor:"globals"`
	// StoreVersion is the version that a migration brings entries to.
	StoreVersion int64 `cbor:"version,omitempty"`
	// Optional lets Start succeed for a plugin that lacks the role. That instance must not be called.
	Optional bool `cbor:"-"`
	// Global marks the plugins that fill a global.
	Global bool `cbor:"-"`
	// Config is the node's config, whose fields override those of the plugin's.
	Config config.PluginConfig `cbor:"-"`
	// Topics is for a Redpanda transform.
	Topics plan.Surroundings `cbor:"-"`
	// Label and Pos say where the pipeline names the plugin, for errors.
	Label string          `cbor:"-"`
	Pos   config.Position `cbor:"-"`
}

// Start makes an instance. When the plugin does not fit the role, refuses its
// config or cannot start, the error is config.Errors.
func (v *Version) Start(setup Setup) (*Instance, error) {
	setup.Config = setup.Config.Over(v.Plugin.Config)
	v.loader.redactor.learn(setup.Config.Substitutions())
	in := &Instance{Version: v, setup: setup, log: v.loader.log.With("plugin", v.Plugin.Name, "node", setup.Node)}
	if !v.Has(setup.Role) && setup.Optional {
		return in, nil
	}
	if !v.Has(setup.Role) {
		roles := make([]string, len(v.Roles))
		for i, role := range v.Roles {
			roles[i] = string(role)
		}
		return nil, config.Errors{in.refusal("", fmt.Sprintf("it is a %s, and a %s is needed here", strings.Join(roles, " and a "), setup.Role))}
	}
	if v.Transform {
		in.transform = &transform{in: in}
	}
	// A transform that needs the schema registry in order to start is started again at its first frame.
	if err := in.start(); err != nil && !errors.Is(err, errRetryLater) {
		return nil, err
	}
	return in, nil
}

// restart starts a new guest. Its error is never a *Fault, which would blame the record: a handler that skips would
// then drop the whole input.
func (in *Instance) restart() error {
	err := in.start()
	if err != nil && !errors.Is(err, errRetryLater) {
		// Try once more, since the start may have timed out only because the process was paused.
		err = in.start()
	}
	switch probation := in.Version.Probation; {
	case err == nil || errors.Is(err, errRetryLater):
		return err
	case in.transform == nil:
		return errors.New("a plugin that ran before no longer starts: " + err.Error())
	case probation != nil && probation.FailUnlessEnded(errors.New(err.Error())):
		// The swap's checks could not find this failure, since they do not use the registry. Have the frame retried
		// until the rollback comes.
		return errRetryLater
	}
	return errors.New(err.Error())
}

func (in *Instance) start() error {
	limits := in.Version.Plugin.Limits
	startTime := max(limits.Time, minStartTime)
	in.starting, in.Manifest, in.Schedules, in.IdleAfter = true, plan.Manifest{}, nil, 0
	defer func() { in.starting = false }()

	settings := runtime.InstanceConfig{
		Timeout: startTime,
		Output:  func(line string) { in.logLine(slog.LevelInfo, []byte(line)) },
		Data:    in,
	}
	if in.transform != nil {
		in.transform.reset()
		if err := in.transform.configure(&settings); err != nil {
			return err
		}
	}
	var err error
	in.guest, err = in.Version.module.Instantiate(settings)
	if err != nil {
		in.guest = nil
		return in.startFailure(err)
	}
	in.allocate, in.work = in.guest.Func(abi.ExportBuffer), in.guest.Func(roleExports[in.setup.Role])
	in.checkTime, in.excuse, in.used = in.guest.CheckTime, in.guest.Excuse, false
	if err := in.initialize(); err != nil {
		in.Close()
		return err
	}
	in.guest.SetTimeout(limits.Time)
	return nil
}

func (in *Instance) initialize() error {
	if in.transform != nil {
		return in.transform.start()
	}
	export := in.guest.Func(abi.ExportInit)
	if export == nil {
		return nil
	}
	setup := in.setup
	for _, list := range []*[]string{&setup.Parents, &setup.Stores, &setup.Globals} {
		*list = append([]string{}, *list...)
	}
	var code []byte
	if in.Version.script != nil {
		code = in.Version.script.Code
	}
	context, err := document.Marshal(struct {
		Setup
		Plugin string       `cbor:"plugin"`
		Config document.Raw `cbor:"config"`
		Script []byte       `cbor:"script,omitempty"`
	}{setup, in.Version.Plugin.Name, setup.Config.Document(), code})
	if err != nil {
		return err
	}

	record := Record{Kind: abi.KindDocument, Value: context, Offset: -1, StreamTime: -1}
	err = in.call(export, &Frame{Partition: -1, WallTime: time.Now().UnixMilli(), Records: []Record{record}})
	in.EndAttempt(err == nil)
	if err != nil {
		return in.startFailure(err)
	}
	var refusals config.Errors
	for _, entry := range in.reply[:min(len(in.reply), 100)] {
		if entry.Status == abi.StatusError {
			refusals = append(refusals, in.refusal(in.Redact(guestText(entry.Key)), guestText(entry.Value)))
		}
	}
	if refusals != nil {
		return slices.Compact(refusals)
	}
	return nil
}

func (in *Instance) startFailure(err error) error {
	message := err.Error()
	if _, redacted := errors.AsType[*Fault](err); !redacted {
		message = in.Redact(message)
	}
	return config.Errors{in.refusal("", "it failed to start: "+message)}
}

// refusal points at the field of the config that is at fault, if there is one.
func (in *Instance) refusal(path, message string) config.Error {
	pos := in.setup.Pos
	if path != "" {
		if found, ok := in.setup.Config.Locate(path); ok {
			pos = found
		}
		message = "config." + path + ": " + message
	}
	message = fmt.Sprintf("plugin %q: %s", in.Version.Plugin.Name, message)
	if in.setup.Label != "" {
		message = in.setup.Label + ": " + message
	}
	return config.Error{Pos: pos, Message: message}
}
