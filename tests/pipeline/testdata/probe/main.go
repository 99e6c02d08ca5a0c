// Command probe is a processor for tests. Its config.mode says what it does.
package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func init() { processor.Register(setup) }

func main() {}

type probe struct {
	store  processor.Store
	global processor.Global
}

func setup(s *processor.Setup) (_ processor.Func, err error) {
	var p probe
	if len(s.Stores) > 0 {
		p.store, err = s.Store(s.Stores[0])
	}
	if len(s.Globals) > 0 {
		p.global, err = s.Global(s.Globals[0])
	}
	mode, _ := s.Config.Get("mode").Text()
	return map[string]processor.Func{"count": p.count, "shout": p.shout, "dump": p.dump, "check": check}[mode], err
}

func text(v value.Value) string {
	content, _ := v.Bytes()
	return string(content)
}

// count counts each key and emits "VALUE COUNT". Only then does it act up, if the value says so.
func (p *probe) count(c *processor.Context, r *plugin.Record) error {
	order := text(r.Value)
	n, _ := strconv.Atoi(text(p.store.Get(r.Key)))
	p.store.Put(r.Key, value.Raw([]byte(strconv.Itoa(n+1))))
	r.Value = value.Raw([]byte(order + " " + strconv.Itoa(n+1)))
	c.Emit(r)
	switch order {
	case "trap":
		panic("the probe was told to trap")
	case "error":
		return errors.New("the probe was told to fail")
	case "loop":
		for {
			n++
		}
	}
	return nil
}

// check forwards all but "reject".
func check(c *processor.Context, r *plugin.Record) error {
	if strings.HasPrefix(text(r.Value), "reject") {
		return errors.New("rejected downstream")
	}
	c.Emit(r)
	return nil
}

// shout stores each value in capitals, under its key in capitals.
func (p *probe) shout(_ *processor.Context, r *plugin.Record) error {
	key := []byte(strings.ToUpper(string(r.Key)))
	if r.Value.IsNone() {
		p.store.Delete(key)
	} else {
		p.store.Put(key, value.Raw([]byte(strings.ToUpper(text(r.Value)))))
	}
	return nil
}

// dump answers each record with the whole global.
func (p *probe) dump(c *processor.Context, r *plugin.Record) error {
	var entries []string
	for key, v := range p.global.Scan(processor.Range{}) {
		entries = append(entries, string(key)+"="+text(v))
	}
	r.Value = value.Raw([]byte(strings.Join(entries, ",")))
	c.Emit(r)
	return nil
}
