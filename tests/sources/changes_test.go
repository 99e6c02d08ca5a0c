package sources

import (
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestADeletedTopicThatWasReadNeedsNoAcceptance(t *testing.T) {
	env := start(t)
	pipeline := env.Pipeline(counting(everything, ""))
	write(env, "in-us", 1)
	p := env.Start("a", pipeline)
	awaitCounts(t, env, 1)
	env.DeleteTopic("in-us")
	p.WaitForLog("A topic that a pattern matched was deleted")
	p.Stop()
	write(env, "in-eu", 2)
	env.Drain("b", pipeline)
	awaitCounts(t, env, 2)
}

func TestADeletedTopicWithUnprocessedRecordsStops(t *testing.T) {
	env := start(t)
	pipeline := env.Pipeline(counting(everything, byMinute))
	write(env, "in-us", 1)
	// The records wait for the other topic for an hour.
	p := env.Start("a", pipeline, "--set", "max.task.idle.ms=3600000")
	p.WaitForTasks()
	env.DeleteTopic("in-us")
	p.ExpectExit(1, env.Topic("in-us")+" was deleted with at least 20 offsets that were not yet processed")
	env.Start("b", pipeline, "--drain").ExpectExit(1, "was deleted with records that were not yet processed")
	env.Drain("b", pipeline, "--set", "accept.data.loss="+env.Topic("in-us"))
	env.Drain("b", pipeline)
}

func TestTimeWaitsForATopicThatIsNotNoticedYet(t *testing.T) {
	long.Only(t)
	for name, partitions := range map[string]int32{"narrow": 1, "wide": 5} {
		t.Run(name, func(t *testing.T) {
			env := start(t)
			p := env.Start("a", env.Pipeline(counting(everything, byMinute)))
			p.WaitForTasks()
			env.CreateTopics(partitions, "in-asia")
			write(env, "in-asia", 2)
			writeNow(env, "in-eu")
			awaitWindows(t, env, 1)
			harness.ExpectValues(t, env.Read("dead-letters"))
		})
	}
}

// writeNow writes fresh records, which wait least for other partitions.
func writeNow(env *harness.Env, topic string) {
	for partition := range int32(2) {
		env.ProduceTo(topic, partition, harness.Record("now", "{}"))
	}
}

func TestAPatternPassesOverAnotherApplication(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "other-task-commits", "other-counts-changelog", "other-count-repartition", "other-plugins", "other-results")
	write(env, "other-results", 1)
	for _, topic := range []string{"other-task-commits", "other-counts-changelog", "other-count-repartition", "other-plugins"} {
		write(env, topic, 1)
	}
	p := env.Drain("a", env.Pipeline(counting(everything, "")))
	awaitCounts(t, env, 1)
	if line := p.WaitForLog("Reading the topics that a pattern matches"); strings.Contains(line, "other-plugins") {
		t.Errorf("the log has %s", line)
	}
}

func TestAPatternPassesOverInternalTopicsUnlessItAsksForThem(t *testing.T) {
	env := start(t)
	internal := []string{
		"streams-counts-changelog", "streams-KSTREAM-AGGREGATE-STATE-STORE-0000000003-repartition", "other-dead-letters",
		"streams-view-subscription-registration-topic", "streams-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic",
	}
	env.CreateTopics(1, internal...)
	for _, topic := range append(internal, "in-eu") {
		write(env, topic, 1)
	}
	// Under its usual id, the application would take those topics for its own.
	id := "application.id=" + env.App + "-reader"
	p := env.Drain("a", env.Pipeline(counting(everything, "")), "--set", id)
	awaitCounts(t, env, 1)
	if line := p.WaitForLog("A pattern passes over"); !strings.Contains(line, internal[0]) {
		t.Errorf("the log has %s", line)
	}

	env.Drain("a", env.Pipeline(counting(`pattern: "{{.*}}|{{.*-changelog}}"`, "")), "--set", id)
	awaitCounts(t, env, 2)
}
