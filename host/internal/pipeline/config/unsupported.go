package config

import (
	"slices"
	"strings"
)

// unsupportedSettings lists the settings of Kafka Streams and of Kafka's clients
// that have no counterpart, with what to do instead. A name that ends in a dot
// stands for all that begin so.
var unsupportedSettings = []struct{ advice, names string }{
	{"name a format with key and value on each source and sink",
		`default.key.serde default.value.serde default.list. default.windowed. windowed.inner.class.serde window.size.ms
		key.serializer value.serializer key.deserializer value.deserializer`},
	{"name a handler with on_error on each node",
		`default.deserialization.exception.handler deserialization.exception.handler processing.exception.handler
		default.production.exception.handler production.exception.handler`},
	{"give a source a timestamp path", `default.timestamp.extractor`},
	{"use statestore.cache.max.bytes", `cache.max.bytes.buffering`},
	{"application.id is the group id", `group.id`},
	{"remove it: stores are always kept in Badger, with a changelog",
		`default.dsl.store dsl.store.suppliers.class rocksdb.config.setter windowstore.changelog.additional.retention.ms`},
	{"remove it: metrics are at /metrics once application.server is set",
		`metric.reporters metrics. built.in.metrics.version enable.metrics.push auto.include.jmx.reporter`},
	{"use sasl.username and sasl.password, or the sasl.oauthbearer settings", `sasl.jaas.config sasl.kerberos. sasl.login. sasl.client.`},
	{"give PEM files in ssl.ca.location, ssl.certificate.location and ssl.key.location", `ssl.truststore. ssl.keystore.`},
	{"use schema.registry.basic.auth.user.info", `basic.auth.`},
	{"remove it: consumers always read committed data", `isolation.level`},
	{"remove it: processing.guarantee decides this",
		`acks enable.idempotence enable.auto.commit auto.commit.interval.ms transactional.id retries
		max.in.flight.requests.per.connection`},
	{"remove it: topics are made as the topics section says, and internal ones with replication.factor", `topic.`},
	{"remove it",
		`batch.size buffer.memory buffered.records.per.partition client.dns.lookup client.id client.rack config.providers
		connections.max.idle.ms default.api.timeout.ms default.client.supplier delivery.timeout.ms
		ensure.explicit.internal.resource.naming fetch.max.bytes fetch.max.wait.ms fetch.min.bytes group.instance.id
		group.protocol input.buffer.max.bytes interceptor.classes log.summary.interval.ms max.block.ms
		max.partition.fetch.bytes max.poll.records metadata.max.age.ms metadata.recovery. partition.assignment.strategy
		partition.grouper partitioner.class processor.wrapper.class rack.aware. receive.buffer.bytes
		reconnect.backoff.max.ms reconnect.backoff.ms request.timeout.ms retry.backoff.max.ms retry.backoff.ms
		send.buffer.bytes ssl.cipher.suites ssl.enabled.protocols ssl.protocol task.assignor.class task.timeout.ms
		topology.optimization upgrade.from`},
}

var clientPrefixes = []string{"producer.", "consumer.", "main.consumer.", "restore.consumer.", "global.consumer.", "admin."}

// unsupported tells a setting that Kafka has from one that nobody has.
func unsupported(name string, supported []string) (advice string, ok bool) {
	for _, prefix := range clientPrefixes {
		if bare, found := strings.CutPrefix(name, prefix); found && slices.Contains(supported, bare) {
			return "write " + bare + ", with no prefix", true
		} else if found {
			return "remove it: clients take no settings of their own", true
		}
	}
	for _, group := range unsupportedSettings {
		for listed := range strings.FieldsSeq(group.names) {
			if name == listed || (strings.HasSuffix(listed, ".") && strings.HasPrefix(name, listed)) {
				return group.advice, true
			}
		}
	}
	return "", false
}
