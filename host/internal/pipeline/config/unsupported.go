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
		`metric.reporters metrics. built.in.metrics.version enable.metrics.push auto.include.jmx.reporter statistics.interval.ms`},
	{"use sasl.username and sasl.password, the sasl.oauthbearer settings, or sasl.mechanism: AWS_MSK_IAM alone", `sasl.jaas.config sasl.kerberos. sasl.login. sasl.client.`},
	{"give PEM files in ssl.ca.location, ssl.certificate.location and ssl.key.location", `ssl.truststore. ssl.keystore.`},
	{"use schema.registry.basic.auth.user.info", `basic.auth.`},
	{"remove it: the other settings say how to log in",
		`bearer.auth.credentials.source schema.registry.bearer.auth.credentials.source schema.registry.basic.auth.credentials.source`},
	{"use the schema.registry.bearer.auth settings", `bearer.auth.`},
	{"give PEM files in the schema.registry.ssl settings", `schema.registry.ssl.truststore. schema.registry.ssl.keystore.`},
	{"remove it: consumers always read committed data", `isolation.level`},
	{"remove it: processing.guarantee decides this",
		`acks enable.idempotence enable.auto.commit auto.commit.interval.ms transactional.id retries
		max.in.flight.requests.per.connection max.in.flight request.required.acks enable.auto.offset.store auto.commit.enable
		enable.gapless.guarantee`},
	{"use bootstrap.servers", `metadata.broker.list zookeeper.connect`},
	{"use compression.type", `compression.codec`},
	{"use linger.ms", `queue.buffering.max.ms`},
	{"use max.request.size", `message.max.bytes`},
	{"use log.level, or log.level.kafka for the clients", `debug log_level log.connection.close log.queue log.thread.name`},
	{"use ssl.endpoint.identification.algorithm: none, or trust the authority with ssl.ca.location", `enable.ssl.certificate.verification`},
	{"put it in a file, and name that in ssl.ca.location, ssl.certificate.location or ssl.key.location", `ssl.ca.pem ssl.certificate.pem ssl.key.pem`},
	{"remove it: OAUTHBEARER always uses client credentials, from the sasl.oauthbearer settings in docs/settings.md",
		`sasl.oauthbearer.method sasl.oauthbearer.config sasl.oauthbearer.grant.type sasl.oauthbearer.assertion. sasl.oauthbearer.jwt.
		sasl.oauthbearer.header.urlencode sasl.oauthbearer.sub.claim.name sasl.oauthbearer.scope.claim.name enable.sasl.oauthbearer.unsecure.jwt`},
	{"use sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret", `sasl.oauthbearer.client.credentials.`},
	{"give a source its partitioner", `partitioner partitioner.class`},
	{"remove it: declare the topics to create under topics", `allow.auto.create.topics`},
	{"remove it: the group member's id is kept in state.dir", `group.instance.id internal.leave.group.on.close`},
	{"remove it: with client.rack, standbys go to other racks", `rack.aware. client.tag.`},
	{"write ${NAME} for a variable, or ${file:PATH} for a file", `config.providers config.providers.`},
	{"remove it: records are retried for as long as a broker is away",
		`delivery.timeout.ms message.timeout.ms message.send.max.retries max.block.ms task.timeout.ms`},
	{"remove it: the clients choose their own batches and buffers",
		`batch.num.messages queue.buffering. queued. fetch. max.partition.fetch.bytes max.poll.records receive.message.max.bytes
		message.copy.max.bytes partitioner. sticky.partitioning.linger.ms compression.level compression.gzip. compression.lz4. compression.zstd.`},
	{"remove it: the clients choose their own connections and timeouts",
		`socket. api.version. broker. metadata. reconnect. retry. connections.max.idle.ms request.timeout.ms default.api.timeout.ms
		topic.metadata. coordinator.query.interval.ms client.dns.lookup receive.buffer.bytes send.buffer.bytes`},
	{"remove it",
		`batch.size buffer.memory buffered.records.per.partition check.crcs client.id client.software. default.client.supplier
		delivery.report.only.error enable.partition.eof ensure.explicit.internal.resource.naming exclude.internal.topics go.
		group.protocol group.remote.assignor input.buffer.max.bytes interceptor.classes log.summary.interval.ms
		partition.assignment.strategy partition.grouper plugin.library.paths processor.wrapper.class security.providers
		ssl.cipher.suites ssl.crl.location ssl.enabled.protocols ssl.engine. ssl.keymanager.algorithm ssl.protocol ssl.provider
		ssl.secure.random.implementation ssl.trustmanager.algorithm task.assignor.class topic.blacklist topology.optimization upgrade.from`},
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
