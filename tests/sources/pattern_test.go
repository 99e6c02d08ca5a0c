package sources

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestTopicsComeAndGoUnderTwoInstances(t *testing.T) {
	long.Only(t)
	for _, guarantee := range []string{"exactly_once_v2", "exactly_once_alpha"} {
		t.Run(guarantee, func(t *testing.T) {
			env := start(t)
			pipeline := env.Pipeline(counting(everything, byMinute))
			args := []string{"--set", "auto.offset.reset=latest", "--set", "processing.guarantee=" + guarantee}
			write(env, "in-eu", 1)
			env.Drain("a", pipeline, args...)
			a, b := env.Start("a", pipeline, args...), env.Start("b", pipeline, args...)
			b.WaitForTasks()
			write(env, "in-eu", 2)

			// It is wider than the others, and has records before the application knows of it.
			env.CreateTopics(6, "in-asia")
			write(env, "in-asia", 3, 4, 61)
			env.WaitCommitted("in-asia")
			awaitWindows(t, env, 3)

			// Time must not wait for the tasks that go with it.
			env.DeleteTopic("in-asia")
			write(env, "in-us", 62, 121)
			awaitWindows(t, env, 3, 2)
			a.WaitForLog("A topic that a pattern matched was deleted")

			env.CreateTopics(4, "in-asia")
			write(env, "in-asia", 122, 181)
			awaitWindows(t, env, 3, 2, 2)
			a.Stop()
			b.Stop()
			harness.ExpectValues(t, env.Read("dead-letters"))
			env.Drain("c", pipeline, args...)
		})
	}
}

func TestTopicsComeAndGoBetweenRuns(t *testing.T) {
	env := start(t)
	pipeline := env.Pipeline(counting(everything, ""))
	latest := []string{"--set", "auto.offset.reset=latest"}
	write(env, "in-us", 1)
	env.Drain("a", pipeline, latest...)
	write(env, "in-us", 2)
	env.Drain("a", pipeline, latest...)
	awaitCounts(t, env, 1)

	env.CreateTopics(4, "in-asia")
	write(env, "in-asia", 3)
	env.DeleteTopic("in-eu")
	env.DeleteTopic("in-us")
	env.CreateTopics(5, "in-us")
	write(env, "in-us", 4)
	env.Start("a", pipeline, "--drain").ExpectExit(1, env.Topic("in-eu")+" was deleted", env.Topic("in-us")+" was deleted", "while no instance was watching")
	env.Drain("a", pipeline, append(latest, "--set", "accept.data.loss="+env.Topic("in-eu")+","+env.Topic("in-us"))...).WaitForLog("was deleted and created again")
	awaitCounts(t, env, 3)

	p := env.Start("a", pipeline)
	p.WaitForTasks()
	env.DeleteTopic("in-asia")
	env.DeleteTopic("in-us")
	p.ExpectExit(1, "no topic matches the pattern")
	env.Start("a", pipeline).ExpectExit(1, "no topic matches the pattern")
}

func TestFirstRecordsOfANewTopicAreNotLateInSilence(t *testing.T) {
	long.Only(t)
	env := start(t)
	p := env.Start("a", env.Pipeline(counting(everything, byMinute)))
	write(env, "in-eu", 1, 61)
	awaitWindows(t, env, 1)
	env.CreateTopics(6, "in-asia")
	write(env, "in-asia", 2)
	env.WaitForRecords("dead-letters", keys)
	p.WaitForLog("Records came after their window had closed")
	awaitWindows(t, env, 1)
}

func TestDeployingAPattern(t *testing.T) {
	env := start(t)
	const token = "a-token-for-the-tests-of-sources"
	address := harness.Loopback(harness.FreePorts(t, 1))
	file := func(topics, output string) string {
		yaml := strings.Replace(counting(topics, ""), "{{out}}", output, 1)
		return env.Pipeline(strings.Replace(yaml, "settings:\n", "settings:\n  application.server: "+address+"\n  api.token: "+token+"\n  plugins.probation.ms: 0\n", 1))
	}
	deploy := func(pipeline string) *harness.Process {
		return env.Run("deploy", pipeline, pipeline)
	}
	p := env.Start("a", file(list, "{{out}}"))
	write(env, "in-eu", 1)
	awaitCounts(t, env, 1)

	env.CreateTopics(4, "in-asia")
	write(env, "in-asia", 2)
	pipeline := file(everything, "{{out}}")
	env.Run("diff", pipeline).ExpectExit(0).WaitForStdout(env.Topic("in-asia"))
	deploy(pipeline).ExpectExit(0)
	awaitCounts(t, env, 2)

	expectLagOf(t, "http://"+address, token, env.Topic("in-asia"))

	env.DeleteTopic("in-asia")
	p.WaitForLog("A topic that a pattern matched was deleted")
	env.CreateTopics(1, "elsewhere")
	deploy(file(everything, "{{elsewhere}}")).ExpectExit(1, "the pipeline has written it so far")
	deploy(file(list, "{{out}}")).ExpectExit(0)
	write(env, "in-us", 3)
	awaitCounts(t, env, 3)
}

func expectLagOf(t *testing.T, url, token, topic string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/v1/fleet", nil)
	harness.Check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	type partition struct{ Node, Topic string }
	var fleet struct {
		Lag struct{ Partitions []partition }
	}
	harness.Check(t, json.NewDecoder(response.Body).Decode(&fleet))
	if !slices.Contains(fleet.Lag.Partitions, partition{"source:in", topic}) {
		t.Errorf("the fleet's lag lacks %s: %v", topic, fleet.Lag)
	}
}

func TestPatternsThatOverlap(t *testing.T) {
	env := start(t)
	env.Start("a", env.Pipeline(`
sources:
  all: {pattern: "{{in-.*}}"}
  some: {pattern: "{{.*-eu}}"}
`), "--drain").ExpectExit(2, "a topic has one reader")
}
