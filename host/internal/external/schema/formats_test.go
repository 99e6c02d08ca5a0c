package schema

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"pgregory.net/rapid"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// The tests here run the built-in formats on a Resolver. They share one, and its
// registry, so that each module is compiled once.
var shared = sync.OnceValue(func() (s struct {
	registry *srfake.Registry
	versions map[string]*plugin.Version
}) {
	s.registry, s.versions = srfake.New(), map[string]*plugin.Version{}
	loader := must(plugin.NewLoader(must(New(config.SchemaRegistry{URLs: []string{s.registry.URL()}}, quiet)), quiet))
	for _, name := range []string{"avro", "protobuf", "csv"} {
		limits := config.DefaultLimits()
		limits.Time = time.Minute
		s.versions[name] = must(loader.Load(context.Background(), config.Plugin{Builtin: name, Limits: limits}))
	}
	return s
})

type format struct {
	reader, writer *plugin.Instance
	isKey          bool
}

// open starts a format for a part of records, with a schema file and more of its config.
func open(t testing.TB, name, part, schema, more string) format {
	t.Helper()
	return start(t, name, part, configIn(folder(t, "file", schema), "{schema: file, "+more+"}"))
}

func start(t testing.TB, name, part string, pluginConfig config.PluginConfig) format {
	t.Helper()
	as := func(role abi.Role) *plugin.Instance {
		instance, err := shared().versions[name].Start(plugin.Setup{Role: role, Part: part, Topic: "t", Config: pluginConfig})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { instance.Close() })
		return instance
	}
	return format{as(abi.RoleDeserializer), as(abi.RoleSerializer), part == "key"}
}

func bare(t testing.TB, name, schema string) format {
	t.Helper()
	return open(t, name, "value", schema, "framed: false")
}

func (f format) write(text string) ([]byte, error) {
	kind, data := abi.KindBytes, []byte(text)
	if !f.isKey {
		kind, data = abi.KindDocument, must(document.FromJSON(data))
	}
	_, wire, err := f.writer.Convert(context.Background(), kind, data, nil)
	return wire, err
}

func (f format) read(wire []byte) (string, error) {
	kind, data, err := f.reader.Convert(context.Background(), abi.KindBytes, wire, nil)
	if kind == abi.KindDocument {
		data, err = document.AppendJSON(nil, data)
	}
	return string(data), err
}

// through returns what text reads as after it was written, or "! " and the error.
func (f format) through(text string) string {
	wire, err := f.write(text)
	if err != nil {
		return "! " + err.Error()
	}
	return outcome(f.read(wire))
}

func outcome(text string, err error) string {
	if err != nil {
		return "! " + err.Error()
	}
	return text
}

// expectOutcome takes a want that begins with "! " as a part of an error.
func expectOutcome(t testing.TB, input, got, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "! "); got != want && (!fails || !strings.HasPrefix(got, "! ") || !strings.Contains(got, part)) {
		t.Errorf("%s: got %s, want %s", input, got, want)
	}
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func record(name, fields string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, fields)
}

const (
	money    = `{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`
	uuid     = `{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`
	duration = `{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`
	list     = `{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`
)

func TestAvroWrites(t *testing.T) {
	a, ab := record("A", `{"name":"a","type":"int"}`), record("B", `{"name":"a","type":"int"},{"name":"b","type":["null","int"]}`)
	for _, c := range [][3]string{
		{`"int"`, `2147483648`, "! does not fit an int"},
		{`"long"`, `1.5`, "! does not fit a long"},
		{`"long"`, `1.0e3`, `1000`},
		{`"long"`, `1e999999999`, "! does not fit"},
		{`"float"`, `0.1`, `0.1`},
		{`"float"`, `1e300`, "! does not fit a float"},
		{`"string"`, `5`, "! expected text, found a number"},
		{money, `"1.5"`, `1.50`},
		{money, `-1.280`, `-1.28`},
		{money, `1.005`, "! more than 2 digits after the point"},
		{money, `100`, "! does not fit decimal(4, 2)"},
		{`{"type":"bytes","logicalType":"decimal","precision":64,"scale":127}`, `42.5`, `42.5`},
		{`{"type":"bytes","logicalType":"decimal","precision":64,"scale":127}`, `0`, `0`},
		{`{"type":"bytes","logicalType":"decimal","precision":"4","scale":2}`, `100`, "! does not fit decimal(4, 2)"},
		{logical("bytes", "big-decimal"), `19.90`, `19.90`},
		{uuid, `"123E4567-e89b-12d3-a456-426614174000"`, `"123e4567-e89b-12d3-a456-426614174000"`},
		{uuid, `"123"`, "! expected a UUID"},
		{duration, `{"months":1,"days":2,"milliseconds":3}`, `{"months":1,"days":2,"milliseconds":3}`},
		{duration, `{"months":0,"days":1,"milliseconds":0,"hours":5}`, `! has no field "hours"`},
		{record("R", `{"name":"u","type":["bytes","string"],"default":"abc"}`), `{}`, `{"u":"YWJj"}`},
		{logical("int", "date"), `"2023-02-29"`, "! expected a date"},
		{logical("long", "timestamp-millis"), `1700000000000`, `"2023-11-14T22:13:20.000Z"`},
		{logical("long", "timestamp-millis"), `9223372036854775807`, `9223372036854775807`},
		{logical("long", "timestamp-millis"), `"2024-01-01T00:00:00.0001Z"`, "! more than 3 digits"},
		{logical("long", "local-timestamp-nanos"), `"2024-01-01T00:00:00.5"`, `"2024-01-01T00:00:00.500000000"`},
		{logical("long", "no-such-type"), `5`, `5`},
		{`["float","int","long"]`, `9007199254740993`, `9007199254740993`},
		{`["bytes","string"]`, `"not base64"`, `"not base64"`},
		{`["null","int"]`, `"x"`, "! expected null or a whole number, found text"},
		{`[` + ab + `,` + a + `]`, `{"a":1}`, `{"a":1}`},
		{`[` + a + `,` + ab + `]`, `{"b":2,"a":1}`, `{"a":1,"b":2}`},
		{ab, `{"a":1}`, `{"a":1,"b":null}`},
		{ab, `{"b":1}`, "! a: the field is missing"},
		{a, `{"x":1,"a":1}`, `! A has no field "x"`},
		{record("R", `{"name":"p","type":`+money+`,"default":"\u00ff"}`), `{}`, `{"p":-0.01}`},
		{record("R", `{"name":"s","type":"string","default":null}`), `{"s":"x"}`, `{"s":"x"}`},
		{record("R", `{"name":"l","type":{"type":"array","items":`+a+`}}`), `{"l":[{"a":1},{"a":"x"}]}`, "! l.1.a: expected an int"},
	} {
		expectOutcome(t, c[0]+" "+c[1], bare(t, "avro", c[0]).through(c[1]), c[2])
	}
	dropping := open(t, "avro", "value", `[`+a+`,`+ab+`]`, "framed: false, unknown_fields: drop")
	expectOutcome(t, "drop", dropping.through(`{"x":0,"a":1,"b":2}`), `{"a":1,"b":2}`)
	expectOutcome(t, "a mistake in the closest branch", dropping.through(`{"a":1,"b":"x"}`), "! b: expected")
}

// Each level fits the first branch until its last field. Trying both anew at every level would never end.
func TestAvroTriesEachBranchOfNestedUnionsOnce(t *testing.T) {
	second := record("B", `{"name":"next","type":["null","A","B"]},{"name":"v","type":"string"}`)
	codec := bare(t, "avro", `[`+record("A", `{"name":"next","type":["null","A",`+second+`]},{"name":"v","type":"int"}`)+`,"B"]`)
	chain := func(last string) string {
		return strings.Repeat(`{"next":`, 60) + last + strings.Repeat(`,"v":"x"}`, 60)
	}
	expectOutcome(t, "valid", codec.through(chain("null")), chain("null"))
	expectOutcome(t, "invalid", codec.through(chain("5")), "! next.next: expected")
}

func TestProtobufRefusesHalfAMapEntry(t *testing.T) {
	schema := proto3(`message E { option map_entry = true; } repeated E e = 1;`)
	_, err := shared().versions["protobuf"].Start(plugin.Setup{Role: abi.RoleSerializer, Part: "value", Topic: "t", Config: configIn(folder(t, "file", schema), "{schema: file}")})
	expectOutcome(t, schema, outcome("", err), "! needs a key as field 1")
}

func TestAvroReads(t *testing.T) {
	for _, c := range [][3]string{
		{`{"type":"array","items":"int"}`, "03040204020600", `[1,2,3]`},
		{`{"type":"array","items":"null"}`, "feffffffffffffff7f00", "! more items than the record can hold"},
		{`"long"`, "ffffffffffffffffff02", "! more than 64 bits"},
		{`"int"`, "0000", "! unexpected bytes after the value near byte 1"},
		{`"string"`, "02ff", "! not UTF-8"},
		{`"bytes"`, "01", "! negative length"},
		{`["null","int"]`, "04", "! a branch that the union lacks"},
		{list, strings.Repeat("02", 128) + "00", "! nested more than 128 deep"},
	} {
		expectOutcome(t, c[0]+" "+c[1], outcome(bare(t, "avro", c[0]).read(must(hex.DecodeString(c[1])))), c[2])
	}
}

func TestAvroKeysFollowTheSchema(t *testing.T) {
	for _, c := range [][3]string{
		{`"string"`, `42`, "043432"},
		{`"string"`, ``, "00"},
		{`"long"`, `42`, "54"},
		{`"bytes"`, `abcd`, "0861626364"},
		{`["null","string"]`, `true`, "020874727565"},
		{record("K", `{"name":"b","type":"int"},{"name":"a","type":"int"}`), `{"a":1,"b":2}`, "0402"},
	} {
		keys := open(t, "avro", "key", c[0], "framed: false")
		expectOutcome(t, c[0], hex.EncodeToString(must(keys.write(c[1]))), c[2])
		expectOutcome(t, c[0], keys.through(c[1]), c[1])
	}
}

// frame registers a schema, and returns the bytes that name it.
func frame(subject string, schema sr.Schema) []byte {
	id, _, err := shared().registry.RegisterSchema(subject, schema)
	return must(new(sr.ConfluentHeader).AppendEncode(nil, must(id, err), nil))
}

func TestAvroResolvesTheWriterToTheFile(t *testing.T) {
	enum := func(rest string) string { return `{"type":"enum","name":"E","symbols":` + rest + `}` }
	orders := func(first, second string) string {
		return `[{"type":"record","name":"` + first + `","fields":[{"name":"cents","type":"int","default":0}]},
{"type":"record","name":"` + second + `","fields":[{"name":"total","type":"int"}]}]`
	}
	// A parser that multiplies its digits by a power of ten gives a neighbour of this number.
	const hardFloat = "0.9452706955539223"
	for i, c := range [][4]string{
		{record("R", `{"name":"old","type":"int"}`), `{"old":1}`, record("S", `{"name":"new","aliases":["old"],"type":"double"}`), `{"new":1}`},
		{record("R", ``), `{}`, record("R", `{"name":"a","type":"int"}`), `! lacks "a"`},
		{record("R", ``), `{}`, record("R", `{"name":"d","type":`+logical("int", "date")+`,"default":1}`), `{"d":"1970-01-02"}`},
		{enum(`["A","B"]`), `"B"`, enum(`["B"]`), `"B"`},
		{enum(`["A","B"]`), `"A"`, enum(`["B"]`), `! no symbol "A"`},
		{enum(`["A","B"]`), `"A"`, enum(`["X"],"default":"X"`), `"X"`},
		{`["null","int"]`, `1`, `"long"`, `1`},
		{`["null","int"]`, `null`, `"long"`, "! cannot be read as"},
		{`"long"`, `1`, `"int"`, "! cannot be read as"},
		{`"string"`, `"ab"`, `["null","bytes"]`, `"YWI="`},
		{`"long"`, `1000`, logical("long", "timestamp-millis"), `"1970-01-01T00:00:01.000Z"`},
		{list, `{"next":{"next":null}}`, list, `{"next":{"next":null}}`},
		{orders("v1.Order", "v2.Order"), `{"total":5}`, orders("v1.Order", "v2.Order"), `{"total":5}`},
		{orders("v1.Order", "v2.Order"), `{"total":5}`, orders(`A","aliases":["v1.Order"],"doc":"`, `B","aliases":["v2.Order"],"doc":"`), `{"total":5}`},
		{orders("v1.Order", "v2.Sale"), `{"total":5}`, orders("x.Order", "x.Sale"), `{"total":5}`},
		{record("R", ``), `{}`, record("R", `{"name":"d","type":"double","default":`+hardFloat+`}`), `{"d":` + hardFloat + `}`},
	} {
		wire := append(frame(t.Name()+strconv.Itoa(i), sr.Schema{Schema: c[0]}), must(bare(t, "avro", c[0]).write(c[1]))...)
		expectOutcome(t, c[0]+" as "+c[2], outcome(open(t, "avro", "value", c[2], "").read(wire)), c[3])
	}
}

func TestAvroBytesHaveNoLengthInAFrame(t *testing.T) {
	long := strings.Repeat("abc", 100)
	for i, c := range [][3]string{
		{`"bytes"`, `"YWI="`, "ab"},
		{`{"type":"bytes"}`, `""`, ""},
		{`"bytes"`, strconv.Quote(base64.StdEncoding.EncodeToString([]byte(long))), long},
		{money, `0.05`, "\x05"},
		{`["null","bytes"]`, `"YWI="`, "\x02\x04ab"},
	} {
		subject := t.Name() + strconv.Itoa(i)
		wire := append(frame(subject, sr.Schema{Schema: c[0]}), c[2]...)
		codec := start(t, "avro", "value", configIn("", "subject: "+subject))
		expectOutcome(t, c[0], string(must(codec.write(c[1]))), string(wire))
		expectOutcome(t, c[0], outcome(codec.read(wire)), c[1])
	}
	asText := open(t, "avro", "value", `["null","string"]`, "")
	expectOutcome(t, "as text", outcome(asText.read(append(frame(t.Name(), sr.Schema{Schema: `"bytes"`}), "ab"...))), `"ab"`)
}

func TestAvroSchemasMayNestAsDeepAsInJava(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat(`{"type":"array","items":`, depth) + `"int"` + strings.Repeat("}", depth)
	}
	expectOutcome(t, "1000", bare(t, "avro", nested(1000)).through(`[[]]`), `[[]]`)
	reader := start(t, "avro", "value", config.PluginConfig{})
	expectOutcome(t, "1001", outcome(reader.read(append(frame(t.Name(), sr.Schema{Schema: nested(1001)}), 0))), "! nests more than 1000 deep")
}

func TestAvroTypesOfOneNameMustBeAlike(t *testing.T) {
	reader := start(t, "avro", "value", config.PluginConfig{})
	const symbols = `{"type":"enum","name":"E","symbols":["A"]}`
	for i, c := range [][3]string{
		{`"int"`, `{"type":"int"}`, `{"a":{"v":0},"b":{"v":0},"c":{"v":0}}`},
		{symbols, `"E"`, `{"a":{"v":"A"},"b":{"v":"A"},"c":{"v":"A"}}`},
		{`"int"`, `"string"`, `! "P" is defined twice`},
		{`"int"`, logical("int", "date"), `! "P" is defined twice`},
		{`{"type":"array","items":"int"}`, `{"type":"array","items":"string"}`, `! "P" is defined twice`},
	} {
		part := func(of string) string { return record("P", `{"name":"v","type":`+of+`}`) }
		schema := record("R", `{"name":"a","type":`+part(c[0])+`},{"name":"b","type":`+part(c[1])+`},{"name":"c","type":"P"}`)
		expectOutcome(t, schema, outcome(reader.read(append(frame(t.Name()+strconv.Itoa(i), sr.Schema{Schema: schema}), 0, 0, 0))), c[2])
	}
}

func TestAvroReferences(t *testing.T) {
	uses := func(name string) []sr.SchemaReference {
		return []sr.SchemaReference{{Name: name, Subject: name, Version: 1}}
	}
	frame("x.City", sr.Schema{Schema: `{"type":"enum","name":"City","namespace":"x","symbols":["OSLO"]}`})
	frame("x.Home", sr.Schema{Schema: record("x.Home", `{"name":"city","type":"City"}`), References: uses("x.City")})
	header := frame("homes", sr.Schema{Schema: `["x.City","x.Home"]`, References: append(uses("x.Home"), uses("x.City")...)})
	reader := must(shared().versions["avro"].Start(plugin.Setup{Role: abi.RoleDeserializer, Part: "value"}))
	defer reader.Close()
	expectOutcome(t, "union", outcome(format{reader: reader}.read(append(header, 2, 0))), `{"city":"OSLO"}`)
}

func proto3(fields string) string {
	return `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto";
message M {` + fields + `}`
}

func TestProtobufWrites(t *testing.T) {
	for _, c := range [][3]string{
		{proto3(`int64 big_id = 1;`), `{"bigId":"9007199254740993"}`, `{"big_id":9007199254740993}`},
		{proto3(`uint32 n = 1;`), `{"n":-1}`, "! n: the number does not fit a uint32"},
		{proto3(`optional int32 n = 1; repeated M l = 2;`), `{"n":null,"l":null}`, `{"l":[]}`},
		{proto3(`repeated M l = 2;`), `{"l":[{"x":1}]}`, `! l.0: M has no field "x"`},
		{proto3(`oneof o { int32 a = 1; int32 b = 2; }`), `{"a":0,"b":1}`, `! "a" is set too`},
		{proto3(`enum E { A = 0; } E e = 1;`), `{"e":7}`, `{"e":7}`},
		{proto3(`enum E { A = 0; } E e = 1;`), `{"e":"B"}`, `! E has no value "B"`},
		{proto3(`map<string, int32> m = 1;`), `{"m":{"b":1,"10":2,"a":0}}`, `{"m":{"10":2,"a":0,"b":1}}`},
		{proto3(`google.protobuf.Timestamp t = 1;`), `{"t":1700000000500}`, `{"t":"2023-11-14T22:13:20.500Z"}`},
		{proto3(`google.protobuf.Value v = 1;`), `{"v":null}`, `{"v":null}`},
		{proto3(`confluent.type.Decimal d = 1;`), `{"d":-19.90}`, `{"d":-19.90}`},
		{proto3(`google.type.Date d = 1;`), `{"d":{"year":2024}}`, `{"d":{"year":2024,"month":0,"day":0}}`},
		{proto3(``), `[]`, "! expected a map for M, found a list"},
		{`syntax = "proto2"; message M { required int32 a = 1; }`, `{}`, `! required field "a"`},
		{`syntax = "proto2"; message M { extensions 5; } extend M { optional int32 e = 5; }`, `{"[e]":1}`, `{"[e]":1}`},
		{`syntax = "proto2"; message M { extensions 5; } extend M { optional int32 e = 5; }`, `{"[e]":null}`, `{}`},
		{`syntax = "proto3"; import "confluent/meta.proto";
message M { int32 a = 1 [(confluent.field_meta) = { params: [{key: "connect.type", value: "int8"}] }]; }`, `{}`, `{"a":0}`},
	} {
		expectOutcome(t, c[0]+" "+c[1], bare(t, "protobuf", c[0]).through(c[1]), c[2])
	}
}

func TestGooglesDecimalIsAnExactNumber(t *testing.T) {
	decimals := bare(t, "protobuf", `syntax = "proto3"; import "google/type/decimal.proto"; message M { google.type.Decimal d = 1; }`)
	texts := bare(t, "protobuf", `syntax = "proto3"; message M { Text d = 1; } message Text { string value = 1; }`)
	for text, want := range map[string]string{
		"": `{"d":0}`, "19.90": `{"d":19.90}`, "+.5": `{"d":0.5}`, "-2.": `{"d":-2}`, "2.5E-1": `{"d":0.25}`,
		"9007199254740993.07": `{"d":9007199254740993.07}`, "1,5": `! "1,5" is not a number`, "NaN": "! is not a number",
	} {
		expectOutcome(t, text, outcome(decimals.read(must(texts.write(`{"d":{"value":"`+text+`"}}`)))), want)
	}
	for number, text := range map[string]string{"0": "0", "-19.90": "-19.90", "0.1": "0.1", `"10.50"`: "10.50"} {
		expectOutcome(t, number, outcome(texts.read(must(decimals.write(`{"d":`+number+`}`)))), `{"d":{"value":"`+text+`"}}`)
	}
	expectOutcome(t, "a map", decimals.through(`{"d":{"value":"1"}}`), "! expected a finite number, found a map")
}

func TestProtobufHasTheKnownImportsBuiltIn(t *testing.T) {
	var text string
	must(0, fs.WalkDir(os.DirFS("../../../../plugins/builtin/protobuf/include"), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".proto") {
			text += fmt.Sprintf("import %q;", path)
			if !knownImport.MatchString(path) {
				t.Errorf("the host would register %s", path)
			}
		}
		return err
	}))
	codec := bare(t, "protobuf", `syntax = "proto3";`+text+`message M {
option (confluent.message_meta) = { rules: [{name: "n", expr: "true"}] };
google.type.Month m = 1; google.type.Interval i = 2; confluent.type.Variant v = 3; }`)
	const document = `{"m":"MAY","i":{"start_time":"2024-01-31T00:00:00Z"},"v":{"metadata":"AQ==","value":"AA=="}}`
	expectOutcome(t, "all imports", codec.through(document), document)
}

func TestProtobufFollowsAPublicImport(t *testing.T) {
	frame("inner.proto", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; package p; message A { int32 a = 1; } message B { int32 b = 1; }`})
	header := frame("outer", sr.Schema{
		Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; import public "inner.proto";`,
		References: []sr.SchemaReference{{Name: "inner.proto", Subject: "inner.proto", Version: 1}},
	})
	codec := start(t, "protobuf", "value", configIn("", "{subject: outer, message: B}"))
	expectOutcome(t, "the first", outcome(codec.read(append(header, 0, 8, 5))), `{"a":5}`)
	expectOutcome(t, "the second", string(must(codec.write(`{"b":5}`))), string(header)+"\x02\x02\x08\x05")
	expectOutcome(t, "a file", bare(t, "protobuf", `syntax = "proto3"; import public "google/type/fraction.proto";`).through(`{"numerator":1}`), `{"numerator":1,"denominator":0}`)
}

func TestProtobufTakesADescriptorInBase64(t *testing.T) {
	// message M { int32 n = 1; }
	descriptor := base64.StdEncoding.EncodeToString([]byte("\n\x07m.proto\x22\x0e\n\x01M\x12\x09\n\x01n\x18\x01\x20\x01\x28\x05\x62\x06proto3"))
	expectOutcome(t, descriptor, bare(t, "protobuf", descriptor).through(`{"n":5}`), `{"n":5}`)
}

// Confluent's registry spells maps out, and then their entries count in message indexes.
func TestProtobufIndexesCountWhatTheTextDeclares(t *testing.T) {
	const file = `syntax = "proto3"; message M { map<string, int32> m = 1; message N { int32 n = 1; } }`
	const spelt = `syntax = "proto3"; message M { repeated MEntry m = 1;
message MEntry { option map_entry = true; string key = 1; int32 value = 2; } message N { int32 n = 1; int32 newer = 2; } }`
	f := open(t, "protobuf", "value", file, "")
	for i, c := range [][3]string{
		{file, "0400000805", `{"n":5}`},
		{spelt, "04000208051001", `{"n":5}`},
		{spelt, "000a050a01611001", `{"m":{"a":1}}`},
		{file, "0400020805", "! name no message"},
		{file, "feffffff0f", "! name no message"},
		{`syntax = "proto3"; message Other {}`, "00", "! which the schema file lacks"},
	} {
		header := frame(t.Name()+strconv.Itoa(i), sr.Schema{Type: sr.TypeProtobuf, Schema: c[0]})
		expectOutcome(t, c[1], outcome(f.read(append(header, must(hex.DecodeString(c[1]))...))), c[2])
	}
}

func TestTimesAndDecimalsRoundTrip(t *testing.T) {
	instants := bare(t, "avro", logical("long", "timestamp-micros"))
	longs := bare(t, "avro", `"long"`)
	decimals := bare(t, "avro", `{"type":"fixed","name":"D","size":20,"logicalType":"decimal","precision":45,"scale":3}`)
	spans := bare(t, "protobuf", proto3(`google.protobuf.Duration d = 1;`))
	// The float of this number lies exactly between two spellings.
	const tie = "-13013467404125.062"
	expectOutcome(t, "a tie", decimals.through(tie), tie)
	rapid.Check(t, func(t *rapid.T) {
		expect := func(got, want string) {
			if got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
		micros := rapid.Int64Range(-62e15, 253e15).Draw(t, "micros")
		at := time.UnixMicro(micros).In(time.FixedZone("", 60*rapid.IntRange(-1439, 1439).Draw(t, "zone")))
		wire := must(instants.write(strconv.Quote(at.Format(time.RFC3339Nano))))
		expect(outcome(longs.read(wire)), fmt.Sprint(micros))
		expect(outcome(instants.read(wire)), at.UTC().Format(`"2006-01-02T15:04:05.000000Z"`))

		unscaled := new(big.Int).Mul(big.NewInt(rapid.Int64().Draw(t, "a")), big.NewInt(rapid.Int64().Draw(t, "b")))
		number := new(big.Rat).SetFrac(unscaled, big.NewInt(1000)).FloatString(3)
		expect(decimals.through(number), number)

		span := fmt.Sprintf(`{"d":"%ss"}`, big.NewRat(10*micros+1, 1e9).FloatString(9))
		expect(spans.through(span), span)
	})
}

// fuzzWire requires any bytes to be refused without a trap, or else to give a
// document that is written and read back unchanged.
func fuzzWire(f *testing.F, name, schema string, seeds ...string) {
	fuzzWireUpTo(f, func(text string) string { return text }, name, schema, seeds...)
}

// fuzzWireUpTo is fuzzWire for documents that count as equal if spell gives them the same text.
func fuzzWireUpTo(f *testing.F, spell func(string) string, name, schema string, seeds ...string) {
	codec := bare(f, name, schema)
	for _, seed := range seeds {
		f.Add(must(codec.write(seed)))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		text, err := codec.read(wire)
		if expectNoTrap(t, err); err == nil {
			expectOutcome(t, "again", spell(codec.through(text)), spell(text))
		}
	})
}

func FuzzAvro(f *testing.F) {
	fuzzWire(f, "avro", `{"type":"array","items":`+record("R", `
{"name":"m","type":{"type":"map","values":["null","long","string",`+list+`]}},
{"name":"t","type":["null",`+logical("long", "timestamp-micros")+`]}, {"name":"d","type":`+logical("int", "date")+`},
{"name":"p","type":["null",{"type":"fixed","name":"P","size":3,"logicalType":"decimal","precision":7,"scale":2}]},
{"name":"u","type":["null",`+uuid+`,`+duration+`]}, {"name":"b","type":"bytes"}, {"name":"f","type":"float"}`)+`}`,
		`[]`, `[{"m":{"a":1,"b":"x","c":{"next":null}},"t":5,"d":9,"p":1.5,"u":{"months":1,"days":2,"milliseconds":3},"b":"AA==","f":0.1}]`)
}

func FuzzProtobuf(f *testing.F) {
	fuzzWire(f, "protobuf", proto3(`sint64 n = 1; repeated M l = 2; map<int32, bytes> m = 3; google.protobuf.Timestamp t = 4; optional float f = 5;`),
		`{}`, `{"n":-5,"l":[{"f":0.1}],"m":{"1":"AA=="},"t":5}`)
}

func FuzzProtobufDecimals(f *testing.F) {
	// A whole number such as 1e+30 may come back with all its digits written out.
	withExponent := regexp.MustCompile(`\d+(\.\d+)?e\+?\d{1,2}\b`)
	writtenOut := func(text string) string {
		return withExponent.ReplaceAllStringFunc(text, func(number string) string {
			exact, _ := new(big.Rat).SetString(number)
			return exact.RatString()
		})
	}
	f.Add([]byte("\n\n\n\b001E0030"))
	fuzzWireUpTo(f, writtenOut, "protobuf", `syntax = "proto3"; import "google/type/decimal.proto"; import "confluent/type/decimal.proto";
message M { google.type.Decimal g = 1; confluent.type.Decimal c = 2; }`, `{"g":-9.50,"c":1.25}`, `{"g":1.5e300}`)
}

func FuzzTimeText(f *testing.F) {
	instants := bare(f, "avro", logical("long", "timestamp-micros"))
	f.Add("2024-02-29T23:59:59.25+05:30")
	f.Fuzz(func(t *testing.T, text string) {
		_, wire, err := instants.writer.Convert(t.Context(), abi.KindDocument, encode(text), nil)
		if fault, ok := errors.AsType[*plugin.Fault](err); ok && fault.Kind == plugin.KindError {
			return
		}
		at, parseErr := time.Parse(time.RFC3339, strings.NewReplacer("t", "T", " ", "T", "z", "Z").Replace(text))
		if err != nil || parseErr != nil || string(wire) != string(binary.AppendVarint(nil, at.UnixMicro())) {
			t.Fatalf("wrote %x, %v; Go reads %v, %v", wire, err, at, parseErr)
		}
	})
}
