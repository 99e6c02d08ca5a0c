// Package api tests the HTTP API, the commands that use it and the console, through the binary.
package api

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// instance is a running process and the way to its API.
type instance struct {
	*harness.Process
	t      *testing.T
	url    string
	client *http.Client
	// token goes with every get.
	token string
}

// start returns once the API listens. In args, {port} stands for its port.
func start(t *testing.T, env *harness.Env, name, pipeline string, args ...string) *instance {
	t.Helper()
	port := harness.FreePorts(t, 1)
	all := []string{"--set", "application.server=" + harness.Loopback(port)}
	for _, arg := range args {
		all = append(all, strings.ReplaceAll(arg, "{port}", fmt.Sprint(port)))
	}
	in := &instance{
		Process: env.Start(name, pipeline, all...), t: t, url: "http://" + harness.Loopback(port),
		client: &http.Client{Transport: &http.Transport{}, Timeout: harness.Patience},
	}
	t.Cleanup(in.client.CloseIdleConnections)
	in.WaitForLog("Serving the API")
	return in
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) String() string { return fmt.Sprintf("%d %.2000s", a.status, a.body) }

// send takes headers as names and values, and leaves out those with no value.
// It holds every answer against docs/openapi.yaml.
func (in *instance) send(method, path, body string, headers ...string) answer {
	in.t.Helper()
	request, err := http.NewRequest(method, in.url+path, strings.NewReader(body))
	harness.Check(in.t, err)
	for i := 0; i < len(headers); i += 2 {
		if name, value := headers[i], headers[i+1]; name == "Host" {
			request.Host = value
		} else if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := in.client.Do(request)
	harness.Check(in.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(in.t, err)
	got := answer{response.StatusCode, response.Header, strings.TrimSuffix(string(text), "\n")}
	if err := loadDescription(in.t).check(request, got); err != nil {
		in.t.Fatalf("%s %s answered %v, against openapi.yaml: %v", method, path, got, err)
	}
	return got
}

func bearer(token string) string {
	if token == "" {
		return ""
	}
	return "Bearer " + token
}

func (in *instance) get(path string) answer {
	in.t.Helper()
	return in.send("GET", path, "", "Authorization", bearer(in.token))
}

// await repeats a get until it has that status and holds each text.
func (in *instance) await(path string, status int, texts ...string) (got answer) {
	in.t.Helper()
	harness.Eventually(in.t, func() error {
		got = in.get(path)
		return got.is(status, texts...)
	})
	return got
}

// expect is await for what must hold at once.
func (in *instance) expect(path string, status int, texts ...string) answer {
	in.t.Helper()
	got := in.get(path)
	if err := got.is(status, texts...); err != nil {
		in.t.Fatalf("GET %s: %v", path, err)
	}
	return got
}

func (a answer) is(status int, texts ...string) error {
	matches := a.status == status
	for _, text := range texts {
		matches = matches && strings.Contains(a.body, text)
	}
	if !matches {
		return fmt.Errorf("got %v, want %d with %q", a, status, texts)
	}
	return nil
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

type entry struct {
	Key, Value json.RawMessage
	Partition  int
}

// scan follows the cursors. Path has a query.
func (in *instance) scan(path string) (entries []entry, pages int) {
	in.t.Helper()
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		page := decode[struct {
			Entries []entry
			Cursor  string
		}](in.t, in.expect(path+"&cursor="+cursor, 200).body)
		entries, cursor = append(entries, page.Entries...), page.Cursor
	}
	return entries, pages
}

// keys returns a scan's keys, as JSON with spaces between.
func (in *instance) keys(path string) string {
	in.t.Helper()
	entries, _ := in.scan(path)
	var keys []string
	for _, e := range entries {
		keys = append(keys, string(e.Key))
	}
	return strings.Join(keys, " ")
}

type status struct {
	Ready   bool
	Lag     int
	Aborts  int
	Records struct{ In int }
	Tasks   []struct {
		ID, State string
		Standby   bool
	}
}

func (in *instance) status() status {
	in.t.Helper()
	return decode[status](in.t, in.expect("/v1/status", 200).body)
}

// awaitInput waits until the instances have together processed n records, committed or not.
func awaitInput(t *testing.T, n int, instances ...*instance) {
	t.Helper()
	harness.Eventually(t, func() error {
		total := 0
		for _, in := range instances {
			total += in.status().Records.In
		}
		if total < n {
			return fmt.Errorf("%d of %d records are processed", total, n)
		}
		return nil
	})
}

// tablePipeline keeps the topic "in" in the store "latest", and "names" in a global.
const tablePipeline = `
globals:
  names: {topic: "{{names}}", value: json}
sources:
  in: {topic: "{{in}}"}
processors:
  latest: {from: in, plugin: table, stores: [latest]}
`
