// The conformance guest for the Go SDK. ../../doc.go says what it must do.
package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/deserializer"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/handler"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/migration"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/serializer"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func init() {
	processor.Register(newProcessor)
	deserializer.Register(newDeserializer)
	serializer.Register(newSerializer)
	handler.Register(newHandler)
	migration.Register(newMigration)
}

func main() {}

type config struct {
	Limits struct {
		Max int64 `doc:"max"`
	} `doc:"limits"`
	Every   int64 `doc:"every"`
	Idle    int64 `doc:"idle"`
	Declare bool  `doc:"declare"`
	Table   bool  `doc:"table"`
}

func readConfig(s *plugin.Setup) (c config, err error) {
	if err = s.Config.Decode(&c); err == nil && c.Limits.Max < 0 {
		err = &value.Error{Path: "limits.max", Problem: "must not be negative"}
	}
	return c, err
}

func newDeserializer(s *plugin.Setup) (deserializer.Func, error) {
	_, err := readConfig(s)
	return func(r *plugin.Record) (value.Value, error) {
		switch string(r.Value.Data()) {
		case "bad":
			return value.Value{}, errors.New("cannot read that")
		case "gone":
			return value.Value{}, nil
		}
		return value.Encode(struct {
			Topic string `doc:"topic"`
			Part  string `doc:"part"`
			Data  []byte `doc:"data"`
		}{s.Topic, s.Part, r.Value.Data()})
	}, err
}

func newSerializer(s *plugin.Setup) (serializer.Func, error) {
	_, err := readConfig(s)
	return func(r *plugin.Record) (body []byte, err error) {
		if body = r.Value.Data(); string(body) == "bad" {
			return nil, errors.New("cannot write that")
		}
		if !r.Value.IsRaw() {
			body, err = r.Value.JSON()
		}
		return slices.Concat([]byte(r.Origin.Topic+":"), body), err
	}, err
}

func newHandler(s *plugin.Setup) (handler.Func, error) {
	_, err := readConfig(s)
	return func(r *plugin.Record, f handler.Failure) handler.Decision {
		plugin.Log(plugin.LevelInfo, fmt.Sprintf("handling %s|%s|%s|%s|%d|%s", f.Stage, f.Kind, f.Node, f.Plugin, r.Origin.Offset, f.Message))
		switch string(r.Key) {
		case "stop":
			return handler.Stop
		case "dead":
			return handler.DeadLetter
		}
		return handler.Skip
	}, err
}

func newMigration(s *migration.Setup) (migration.Func, error) {
	_, err := readConfig(&s.Setup)
	return func(e *migration.Entry) (value.Value, error) {
		switch {
		case string(e.Key) == "bad":
			return value.Value{}, errors.New("cannot migrate that")
		case string(e.Key) == "gone":
			return value.Value{}, nil
		case e.Value.IsRaw():
			return e.Value, nil
		}
		return value.Encode(struct {
			Store string      `doc:"store"`
			Key   string      `doc:"key"`
			Old   value.Value `doc:"old"`
			From  int64       `doc:"from"`
			To    int64       `doc:"to"`
		}{s.Store, string(e.Key), e.Value, e.From, e.To})
	}, err
}
