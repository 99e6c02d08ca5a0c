package config

import (
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// setting is one row of the table, bound to the field that it fills.
type setting struct {
	name string
	// fallback is the default, as a user would write it.
	fallback string
	form     form
}

// form reads one kind of value. Its name and choices shape the JSON Schema.
type form struct {
	name    string
	choices []string
	read    func(*yamlfile.Value)
}

var logComponents = []string{"app", "global", "stream", "task", "plugin", "group", "state", "kafka", "swap", "api"}

// table lists every setting. A new one needs a row here and a row in
// docs/settings.md, from which the JSON Schema is then generated. Defaults
// that depend on other settings are in Settings.complete.
func (s *Settings) table() []setting {
	api, security, oauth, registry := &s.API, &s.Security, &s.Security.OAuth, &s.SchemaRegistry
	table := []setting{
		{"application.id", "", text(&s.ApplicationID)},
		{"bootstrap.servers", "", form{name: "list", read: s.readBootstrapServers}},
		{"state.dir", ".wasmstreams", file(&s.StateDir)},
		{"processing.guarantee", "exactly_once_v2", choice(&s.Guarantee, string(AtLeastOnce), string(ExactlyOnceV2), string(ExactlyOnceAlpha))},

		{"poll.ms", "100", millis(&s.Poll, 1)},
		{"commit.interval.ms", "", millis(&s.CommitInterval, 0)},
		{"num.stream.threads", "", integer(&s.Threads, 1, 1024)},
		{"statestore.cache.max.bytes", "10485760", size(&s.CacheBytes, 0, 1<<40)},
		{"max.task.idle.ms", "0", millis(&s.MaxTaskIdle, -1)},
		{"auto.offset.reset", "earliest", form{name: "text", choices: offsetResets, read: s.readOffsetReset}},
		{"accept.data.loss", "", form{name: "list", read: s.readAcceptedLosses}},
		{"global.on.invalid.offset", "rebuild", either(&s.FailOnInvalidGlobalOffset, "rebuild", "fail")},
		{"errors.dead.letter.queue.topic.name", "", text(&s.DeadLetterTopic)},

		{"client.rack", "", text(&s.Rack)},
		{"num.standby.replicas", "0", integer(&s.StandbyReplicas, 0, 1024)},
		{"max.warmup.replicas", "2", integer(&s.MaxWarmupReplicas, 1, math.MaxInt32)},
		{"acceptable.recovery.lag", "10000", integer(&s.AcceptableRecoveryLag, 0, math.MaxInt64)},
		{"probing.rebalance.interval.ms", "600000", millis(&s.ProbingRebalanceInterval, 1)},
		{"session.timeout.ms", "45000", wireMillis(&s.SessionTimeout)},
		{"heartbeat.interval.ms", "3000", wireMillis(&s.HeartbeatInterval)},
		{"max.poll.interval.ms", "300000", wireMillis(&s.MaxPollInterval)},
		{"transaction.timeout.ms", "10000", wireMillis(&s.TransactionTimeout)},
		{"state.cleanup.delay.ms", "600000", millis(&s.StateCleanupDelay, 0)},
		{"repartition.purge.interval.ms", "30000", millis(&s.RepartitionPurgeInterval, 0)},

		{"replication.factor", "-1", integer(&s.ReplicationFactor, -1, math.MaxInt16)},
		{"compression.type", "none", choice(&s.Compression, "none", "gzip", "snappy", "lz4", "zstd")},
		{"linger.ms", "100", millis(&s.Linger, 0)},
		{"max.request.size", "1048576", size(&s.MaxRequestSize, 2<<10, 1<<30)},

		{"application.server", "", address(&s.ApplicationServer)},
		{"api.listen", "", address(&api.Listen)},
		{"api.token", "", secret(&api.Token)},
		{"api.read.token", "", secret(&api.ReadToken)},
		{"api.tls.certificate.location", "", file(&api.CertificateFile)},
		{"api.tls.key.location", "", file(&api.KeyFile)},
		{"api.profiling", "false", boolean(&api.Profiling)},

		{"plugins.swap", "true", boolean(&s.PluginSwap)},
		{"plugins.probation.ms", "10000", millis(&s.PluginProbation, 0)},

		{"security.protocol", "plaintext", choice(&security.Protocol, "plaintext", "ssl", "sasl_plaintext", "sasl_ssl")},
		{"sasl.mechanism", "", choice(&security.Mechanism, MechanismPlain, MechanismScramSHA256, MechanismScramSHA512, MechanismOAuthBearer, MechanismAWSIAM)},
		{"sasl.username", "", text(&security.Username)},
		{"sasl.password", "", secret(&security.Password)},
		{"sasl.oauthbearer.client.id", "", text(&oauth.ClientID)},
		{"sasl.oauthbearer.client.secret", "", secret(&oauth.ClientSecret)},
		{"sasl.oauthbearer.token.endpoint.url", "", form{name: "text", read: oauth.readTokenURL}},
		{"sasl.oauthbearer.scope", "", text(&oauth.Scope)},
		{"sasl.oauthbearer.extensions", "", form{name: "list", read: oauth.readExtensions}},
		{"ssl.ca.location", "", file(&security.CAFile)},
		{"ssl.certificate.location", "", file(&security.CertificateFile)},
		{"ssl.key.location", "", file(&security.KeyFile)},
		{"ssl.key.password", "", secret(&security.KeyPassword)},
		{"ssl.endpoint.identification.algorithm", "https", either(&security.SkipHostnameCheck, "https", "none")},

		{"schema.registry.url", "", form{name: "list", read: registry.readURLs}},
		{"schema.registry.basic.auth.user.info", "", secret(&registry.UserInfo)},
		{"schema.registry.bearer.auth.token", "", secret(&registry.Token)},
		{"schema.registry.bearer.auth.issuer.endpoint.url", "", form{name: "text", read: registry.readTokenURL}},
		{"schema.registry.bearer.auth.client.id", "", text(&registry.Security.OAuth.ClientID)},
		{"schema.registry.bearer.auth.client.secret", "", secret(&registry.Security.OAuth.ClientSecret)},
		{"schema.registry.bearer.auth.scope", "", text(&registry.Security.OAuth.Scope)},
		{"schema.registry.bearer.auth.logical.cluster", "", text(&registry.LogicalCluster)},
		{"schema.registry.bearer.auth.identity.pool.id", "", text(&registry.IdentityPool)},
		{"schema.registry.ssl.ca.location", "", file(&registry.Security.CAFile)},
		{"schema.registry.ssl.certificate.location", "", file(&registry.Security.CertificateFile)},
		{"schema.registry.ssl.key.location", "", file(&registry.Security.KeyFile)},
		{"schema.registry.ssl.key.password", "", secret(&registry.Security.KeyPassword)},

		{"log.format", "text", choice(&s.LogFormat, "text", "json")},
		{"log.level", "info", level(func(l slog.Level) { s.LogLevel = l })},
	}
	for _, component := range logComponents {
		table = append(table, setting{"log.level." + component, "", level(func(l slog.Level) { s.LogLevels[component] = l })})
	}
	return table
}

// settingAliases maps another spelling to a setting's name.
var settingAliases = map[string]string{"sasl.mechanisms": "sasl.mechanism"}

func (s *Settings) readAcceptedLosses(v *yamlfile.Value) {
	eachPart(v, func(item *yamlfile.Value, topic string) {
		if fault := topicNameFault(topic); fault != "" {
			item.Errorf("%s", fault)
		}
		s.AcceptDataLoss = append(s.AcceptDataLoss, topic)
	})
}

func text(field *string) form {
	return form{name: "text", read: func(v *yamlfile.Value) { *field = v.Text() }}
}

func file(field *string) form {
	return form{name: "text", read: func(v *yamlfile.Value) { *field = v.Path() }}
}

func address(field *string) form {
	return form{name: "text", read: func(v *yamlfile.Value) { *field = readAddress(v) }}
}

func secret(field *Secret) form {
	return form{name: "secret", read: func(v *yamlfile.Value) { *field = newSecret(v.Text()) }}
}

func boolean(field *bool) form {
	return form{name: "boolean", read: func(v *yamlfile.Value) { *field = v.Bool() }}
}

func integer[T int | int16 | int64](field *T, least, most int64) form {
	return form{name: "integer", read: func(v *yamlfile.Value) { *field = T(v.Int(least, most)) }}
}

func size[T int | int64](field *T, least, most int64) form {
	return form{name: "integer", read: func(v *yamlfile.Value) { *field = T(v.Size(least, most)) }}
}

func millis(field *time.Duration, least int64) form {
	return form{name: "integer", read: func(v *yamlfile.Value) { *field = v.Millis(least) }}
}

// wireMillis is for a time that Kafka's protocol carries in 32 bits.
func wireMillis(field *time.Duration) form {
	return form{name: "integer", read: func(v *yamlfile.Value) { *field = min(v.Millis(1), math.MaxInt32*time.Millisecond) }}
}

// choice disregards letter case, in which Java clients and librdkafka differ.
func choice[T ~string](field *T, choices ...string) form {
	return form{name: "choice", choices: choices, read: func(v *yamlfile.Value) { *field = T(readChoice(v, choices)) }}
}

func readChoice(v *yamlfile.Value, choices []string) string {
	if at := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, v.Text()) }); at >= 0 {
		return choices[at]
	}
	return v.OneOf(choices...)
}

func either(field *bool, whenFalse, whenTrue string) form {
	choices := []string{whenFalse, whenTrue}
	return form{name: "choice", choices: choices, read: func(v *yamlfile.Value) { *field = readChoice(v, choices) == whenTrue }}
}

func level(set func(slog.Level)) form {
	choices := []string{"trace", "debug", "info", "warn", "error"}
	levels := []slog.Level{LevelTrace, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}
	return form{name: "choice", choices: choices, read: func(v *yamlfile.Value) {
		if at := slices.Index(choices, readChoice(v, choices)); at >= 0 {
			set(levels[at])
		}
	}}
}
