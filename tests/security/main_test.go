// Package security tests the binary against secured brokers.
package security

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// secretMark is part of every secret, so that a leak of any is easy to find.
const (
	secretMark   = "hunter2"
	password     = secretMark + "-password"
	clientSecret = secretMark + "-client"
)

// settings are those of a pipeline.
type settings map[string]string

func (s settings) with(namesAndValues ...string) settings {
	changed := maps.Clone(s)
	for i := 0; i < len(namesAndValues); i += 2 {
		changed[namesAndValues[i]] = namesAndValues[i+1]
	}
	return changed
}

func (s settings) login(mechanism, user string) settings {
	return s.with("sasl.mechanism", mechanism, "sasl.username", user, "sasl.password", password)
}

func (s settings) oauth(tokenURL string) settings {
	return s.with("sasl.mechanism", "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url", tokenURL,
		"sasl.oauthbearer.client.id", "service", "sasl.oauthbearer.client.secret", clientSecret, "sasl.oauthbearer.scope", "kafka")
}

// start runs a command on a pipeline with these settings, at the most verbose
// log level, and fails the test if it ever shows a secret.
func (s settings) start(t *testing.T, pipeline, input, command string, args ...string) *harness.Process {
	t.Helper()
	dir := t.TempDir()
	section, err := json.Marshal(s.with("log.level", "trace"))
	harness.Check(t, err)
	path := harness.WriteFile(t, dir+"/pipeline.yaml", fmt.Sprintf("settings: %s\n%s", section, pipeline))
	p := harness.StartWithInput(t, dir, input, append([]string{command, path}, args...)...)
	t.Cleanup(func() {
		if shown := p.Log() + p.Stdout(); strings.Contains(shown, secretMark) || strings.Contains(shown, tokenHeader) {
			t.Error("a secret was shown")
		}
	})
	return p
}

const copyPipeline = `
sources: {in: {topic: orders}}
sinks: {out: {from: in, topic: copies}}
`

// expectAccess writes a record to the topic "orders" and reads it back.
func (s settings) expectAccess(t *testing.T) {
	t.Helper()
	s = s.with("application.id", "app")
	s.start(t, copyPipeline, t.Name(), "produce", "orders").ExpectExit(0)
	s.start(t, copyPipeline, "", "consume", "orders").ExpectExit(0).WaitForStdout(t.Name())
}

// refusal is a way in which to be kept out, and what the error must say.
type refusal struct {
	settings settings
	want     string
}

func expectRefusals(t *testing.T, refusals map[string]refusal) {
	t.Helper()
	for name, r := range refusals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectError(t, r.settings.with("application.id", "app").start(t, copyPipeline, "", "consume", "orders"), r.want)
		})
	}
}

// expectError looks only at the final error, not at the log before it.
func expectError(t *testing.T, p *harness.Process, wants ...string) {
	t.Helper()
	_, message, _ := strings.Cut("\n"+p.ExpectExit(1).Log(), "\nError: ")
	t.Log(message)
	for _, want := range wants {
		if !strings.Contains(message, want) {
			t.Errorf("the error does not say %q", want)
		}
	}
}
