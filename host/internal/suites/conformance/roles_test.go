package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

var roles = []abi.Role{abi.RoleDeserializer, abi.RoleHandler, abi.RoleMigration, abi.RoleProcessor, abi.RoleSerializer}

func TestConfigOutlastsLaterFrames(t *testing.T) {
	eachGuest(t, func(g guest) {
		n := g.processor("greeting: grüß dich\nlimits: {max: 3}\nlist: [1.5, null, true]")
		n.send(raw(pattern(100)))
		n.send(raw(pattern(1 << 20)))
		n.expect(n.send(record{}.op("setup")), doc(fmt.Sprintf(
			`{"plugin":%q,"node":"check","config":{"greeting":"grüß dich","limits":{"max":3},"list":[1.5,null,true]}}`, g.sdk.name)))
	})
}

func (g guest) refusal(setup plugin.Setup) config.Error {
	g.Helper()
	_, err := g.version.Start(setup)
	refusals, _ := errors.AsType[config.Errors](err)
	if len(refusals) != 1 || strings.Contains(refusals[0].Message, "failed to start") {
		g.Fatalf("got %v, want one refusal", err)
	}
	return refusals[0]
}

func TestRefusalPointsAtTheField(t *testing.T) {
	eachGuest(t, func(g guest) {
		for _, role := range roles {
			for value, says := range map[string]string{"-1": "must not be negative", "many": ""} {
				got := g.refusal(g.setup(role, "greeting: hello\nlimits:\n  max: "+value))
				if got.Pos.Line != 3 || !strings.Contains(got.Message, "config.limits.max: ") || !strings.Contains(got.Message, says) {
					g.Errorf("%s with max %s: got %v, want line 3 and %q", role, value, got, says)
				}
			}
		}
	})
}

func TestRefusalNamesAMissingStoreOrGlobal(t *testing.T) {
	eachGuest(t, func(g guest) {
		noStore, noGlobal := g.setup(abi.RoleProcessor, ""), g.setup(abi.RoleProcessor, "")
		noStore.Stores, noGlobal.Globals = []string{"note"}, nil
		for name, setup := range map[string]plugin.Setup{"notes": noStore, "rates": noGlobal} {
			if got := g.refusal(setup); !strings.Contains(got.Message, name) {
				g.Errorf("%q does not name %s", got.Message, name)
			}
		}
	})
}

func (g guest) format(role abi.Role, part string) *node {
	g.Helper()
	setup := g.setup(role, "")
	setup.Part, setup.Topic = part, "orders"
	return g.start(setup)
}

func TestDeserializer(t *testing.T) {
	eachGuest(t, func(g guest) {
		for _, part := range []string{"key", "value"} {
			read := func(base64 string) record {
				return doc(fmt.Sprintf(`{"topic":"orders","part":%q,"data":%q}`, part, base64))
			}
			got := g.format(abi.RoleDeserializer, part).send(raw("\xff\x00"), raw("bad"), raw(""), raw("gone"), raw(strings.Repeat("abc", 1<<20)))
			g.expect(valueOf(got), read("/wA="), failure("cannot read that").from(1), read("").from(2), record{}.from(3),
				read(strings.Repeat("YWJj", 1<<20)).from(4))
		}
	})
}

func TestSerializer(t *testing.T) {
	eachGuest(t, func(g guest) {
		got := g.format(abi.RoleSerializer, "value").send(doc(`{"b":1,"a":null}`), raw("bad"), raw(""), doc("null"), raw(pattern(3<<20)))
		g.expect(valueOf(got), raw(`orders:{"b":1,"a":null}`), failure("cannot write that").from(1), raw("orders:").from(2),
			raw("orders:null").from(3), raw("orders:"+pattern(3<<20)).from(4))

		// In a sink with several topics, each record has its own.
		eu, us := raw("a"), raw("b")
		eu.Target, us.Target = []byte("region.eu"), []byte("region.us")
		got = g.start(g.setup(abi.RoleSerializer, "")).send(eu, us)
		g.expect(valueOf(got), raw("region.eu:a"), raw("region.us:b").from(1))
	})
}

func TestHandler(t *testing.T) {
	eachGuest(t, func(g guest) {
		frame := frameOf(raw("v").key("stop"), record{}, raw("\xff").key("dead"))
		// Handlers must put up with fields that later hosts add.
		frame.Detail = fromJSON(`{"stage":"process","kind":"trap","message":"naïve","node":"totals","plugin":"sum","later":[1]}`)
		var got []abi.Status
		for _, entry := range g.start(g.setup(abi.RoleHandler, "")).sendFrame(frame) {
			got = append(got, entry.Status)
		}
		if want := []abi.Status{abi.StatusError, abi.StatusSkip, abi.StatusDeadLetter}; !slices.Equal(got, want) {
			g.Errorf("got the statuses %v, want %v", got, want)
		}
		line := func(offset int) string {
			return g.logLine("INFO", fmt.Sprintf("handling process|trap|totals|sum|%d|naïve", offset))
		}
		g.expectLines(logs.take(), line(0), line(1), line(2))
	})
}

func TestMigration(t *testing.T) {
	eachGuest(t, func(g guest) {
		// An entry's version is its offset, to which frameOf adds its place in the frame.
		first := doc(`{"n":1}`).key("a")
		first.Offset = 6
		large := pattern(3 << 20)
		got := g.start(g.setup(abi.RoleMigration, "")).send(
			first, doc("1").key("bad"), doc("null").key(""), doc("1").key("gone"), raw("").key("b"), raw(large).key("c"))
		g.expect(valueOf(got),
			doc(`{"store":"notes","key":"a","old":{"n":1},"from":6,"to":7}`),
			failure("cannot migrate that").from(1),
			doc(`{"store":"notes","key":"","old":null,"from":2,"to":7}`).from(2),
			record{}.from(3), raw("").from(4), raw(large).from(5))
	})
}
