package config

import (
	"strings"
	"testing"
	"time"
)

func TestDeclaredTopicsKeepTheirRecords(t *testing.T) {
	const head = "settings: {application.id: app, bootstrap.servers: kafka}\nglobals: {g: {topic: g}}\ntopics:\n  "
	for entry, want := range map[string][2]string{
		"out: {}":                             {"", "-1"},
		"out: {compact: true}":                {"compact", "-1"},
		"out: {config: {retention.ms: 1000}}": {"", "1000"},
		"out: {config: {cleanup.policy: [compact, delete]}}": {"compact,delete", "-1"},
		"g: {}":                    {"compact,delete", "-1"},
		"g: {compact: false}":      {"", "-1"},
		"g: {seed: keyless.jsonl}": {"", "-1"},
	} {
		config := mustParse(t, head+entry).Topics[0].Config
		if got := [2]string{config["cleanup.policy"], config["retention.ms"]}; got != want || config["retention.bytes"] != "-1" {
			t.Errorf("%s: got %v, want the policy and retention %q", entry, config, want)
		}
	}
	for entry, want := range map[string]string{
		"out: {config: {retention: {ms: 1}}}":                     "do not nest",
		"out: {compact: true, config: {cleanup.policy: delete}}":  "contradicts compact",
		"out: {seed: s.jsonl, config: {cleanup.policy: compact}}": "needs a key",
	} {
		if _, err := Parse("p.yaml", []byte(head+entry), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestALongCommitIntervalLengthensTransactions(t *testing.T) {
	equal(t, mustParse(t, withSettings("commit.interval.ms: 30000")).Settings.TransactionTimeout, 40*time.Second)
	equal(t, mustParse(t, withSettings("commit.interval.ms: 3600000")).Settings.TransactionTimeout, 15*time.Minute)
}
