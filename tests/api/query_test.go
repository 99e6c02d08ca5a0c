package api

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestQueriesOnOneInstance(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(3, "in", "names")
	env.Produce("names", harness.Record("a", `{"big":123456789012345678901234567890}`), harness.Record("b", "true"))
	awkward := map[string]string{
		"": `""`, "..": `".."`, "a//b/": `"a//b/"`, "50% ?#+": `"50% ?#+"`, "é": `"é"`, "\xff\x00\xfe": `{"base64":"/wD+"}`,
	}
	var records []*kgo.Record
	for key := range awkward {
		records = append(records, &kgo.Record{Key: append([]byte{}, key...), Value: []byte("text")})
	}
	for i := range 5 {
		records = append(records, harness.Record(fmt.Sprint("large", i), strings.Repeat("x", 400<<10)))
	}
	records = append(records, harness.Record("binary", "\xff"), &kgo.Record{Key: []byte("empty"), Value: []byte{}},
		harness.Record("gone", "1"), &kgo.Record{Key: []byte("gone")})
	env.Produce("in", records...)
	for partition := range int32(3) {
		env.ProduceTo("in", partition, harness.Record("shared", fmt.Sprint(partition)))
	}
	pipeline := env.Pipeline(tablePipeline)
	in := start(t, env, "a", pipeline)
	awaitInput(t, len(records)+3, in)
	const keys = "/v1/stores/latest/keys"
	in.await(keys+"/absent", 404)

	for key, printed := range awkward {
		want := `{"key":` + printed + `,"value":"text"}`
		escaped := strings.ReplaceAll(url.PathEscape(key), ".", "%2E")
		equal(t, "percent-encoded", in.expect(keys+"/"+escaped, 200).body, want)
		equal(t, "in base64", in.expect(keys+"/"+url.PathEscape(base64.StdEncoding.EncodeToString([]byte(key)))+"?encoding=base64", 200).body, want)
	}
	in.expect(keys+"/binary", 200, `"value":{"base64":"/w=="}`)
	in.expect(keys+"/empty", 200, `"value":""`)
	in.expect(keys+"/gone", 404)
	in.expect(keys+"/"+strings.Repeat("k", 40<<10), 404)

	equal(t, "a partition's own key", in.expect(keys+"/shared?partition=2", 200, `"value":2`).header.Get("Wasmstreams-Partition"), "2")
	equal(t, "a key of three partitions", in.keys(keys+"?prefix=shared&limit=1"), `"shared" "shared" "shared"`)
	equal(t, "a range", in.keys(keys+"?from=a&to=empty&limit=1"), `"a//b/" "binary"`)
	equal(t, "from the empty key", in.keys(keys+"?to=5&limit=1"), `"" ".."`)
	equal(t, "the last prefix", in.keys(keys+"?prefix=%FF"), `{"base64":"/wD+"}`)
	equal(t, "an empty range", in.expect(keys+"?from=z&to=a", 200).body, `{"entries":[]}`)
	large, pages := in.scan(keys + "?prefix=large")
	equal(t, "large entries and their pages", []int{len(large), pages}, []int{5, 2})

	in.expect("/v1/globals/names/keys/a", 200, `{"big":123456789012345678901234567890}`)
	in.expect("/v1/globals/names/keys/c", 404)
	equal(t, "a global", in.keys("/v1/globals/names/keys?limit=1"), `"a" "b"`)
	in.expect("/v1/stores/names/keys", 404, "globals/names")

	for query, says := range map[string]string{
		"limit=0": "from 1 to 1000", "limit=many": "from 1 to 1000", "cursor=!": "cursor", "cursor=AA": "cursor", "partition=3": "from 0 to 2",
		"stale=maybe": "true or false", "prefx=a": "no parameter", "encoding=hex": "text or base64", "encoding=base64&from=!": "not base64", "from=%": "malformed",
	} {
		in.expect(keys+"?"+query, 400, says)
	}

	printed := func(args ...string) string { return env.Run(args...).ExpectExit(0).Stdout() }
	equal(t, "get", printed("get", in.url, "latest", ".."), `{"key":"..","value":"text"}`+"\n")
	equal(t, "get --base64", printed("get", in.url+"/#state", "latest", "/wD+", "--base64"), `{"key":{"base64":"/wD+"},"value":"text"}`+"\n")
	equal(t, "get with CONFIG", printed("get", pipeline, "names", "b", "--set", "state.dir="+env.StateDir("a")), `{"key":"b","value":true}`+"\n")
	equal(t, "scan", printed("scan", in.url, "latest", "--prefix", "sh", "--limit", "2"),
		`{"key":"shared","value":0,"partition":0}`+"\n"+`{"key":"shared","value":1,"partition":1}`+"\n")
	equal(t, "lines of a whole scan", strings.Count(printed("scan", in.url, "latest"), "\n"), len(awkward)+5+2+3)
	equal(t, "status --json", decode[status](t, printed("status", in.url, "--json")).Records.In, len(records)+3)
	env.Run("get", in.url, "latest", "absent").ExpectExit(1, `no key "absent"`)
	env.Run("scan", in.url, "lates").ExpectExit(2, "the pipeline has names, latest")
	env.Run("status", pipeline).ExpectExit(2, "application.server")
	env.Run("status", strings.TrimPrefix(in.url, "http://")).ExpectExit(2, in.url)
	in.Stop()
	env.Run("status", in.url).ExpectExit(1, "no instance answers")
}

const windowPipeline = `
sources:
  in: {topic: "{{in}}", value: json, on_error: dead-letter}
processors:
  checked: {from: in, plugin: rekey, config: {key: id}, on_error: skip}
  counts: {from: checked, repartition: true, plugin: aggregate, stores: [counts], config: {fields: {n: count}, window: {size: 1m}}}
sinks:
  out: {from: counts, topic: "{{out}}", value: json}
`

func at(when time.Time, value string) *kgo.Record {
	return &kgo.Record{Value: []byte(value), Timestamp: when}
}

func TestWindowsAreFoundByPrefixAndByTime(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	first := time.Now().Truncate(time.Minute).Add(-time.Hour)
	second := first.Add(time.Minute)
	env.Produce("in", at(first, `{"id":"CA"}`), at(second, `{"id":"CA"}`), at(second, `{"id":"CA"}`), at(second, `{"id":"CAN"}`))
	in := start(t, env, "a", env.Pipeline(strings.Replace(windowPipeline, "size: 1m", "size: 1m, grace: 1d", 1)))
	in.await("/v1/stores/counts/keys", 200, "CAN@")

	key := func(start time.Time) string { return fmt.Sprintf("CA@%019d", start.UnixMilli()) }
	equal(t, "the windows of a key", in.keys("/v1/stores/counts/keys?prefix=CA@"), fmt.Sprintf("%q %q", key(first), key(second)))
	equal(t, "those from a time on", in.keys("/v1/stores/counts/keys?prefix=CA@&from="+key(second)), fmt.Sprintf("%q", key(second)))
	in.expect("/v1/stores/counts/keys/"+key(second), 200, `"n":2`, fmt.Sprintf(`"window_start":%d`, second.UnixMilli()))
}
