import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.state.*;

/**
 * Runs cases through Kafka Streams. Each line of standard input is one:
 *
 * <pre>KIND MODE A B GRACE;TOPIC KEY TIMESTAMP VALUE;...</pre>
 *
 * Its line of output has, for each record, the results that it caused: "KEY VALUE @TIMESTAMP,"
 * for each, and then a semicolon.
 */
public class Reference {
    private static final Serde<String> TEXT = Serdes.String();

    public static void main(String[] args) {
        List<String> cases = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
        cases.parallelStream().map(line -> run(line, args[0])).forEachOrdered(System.out::println);
    }

    private static String run(String line, String stateDir) {
        String[] parts = line.split(";");
        String[] head = parts[0].split(" ");
        StreamsBuilder builder = new StreamsBuilder();
        build(builder, head[0], head[1], millis(head[2]), millis(head[3]), millis(head[4])).to("out");

        StringBuilder results = new StringBuilder();
        try (TopologyTestDriver driver = new TopologyTestDriver(builder.build(), settings(stateDir))) {
            var out = driver.createOutputTopic("out", TEXT.deserializer(), TEXT.deserializer());
            for (int i = 1; i < parts.length; i++) {
                String[] record = parts[i].split(" ");
                driver.createInputTopic(record[0], TEXT.serializer(), TEXT.serializer())
                    .pipeInput(orNull(record[1]), orNull(record[3]), Long.parseLong(record[2]));
                results.append(out.readRecordsToList().stream()
                    .map(result -> result.key() + " " + result.value() + " @" + result.timestamp() + ",")
                    .collect(Collectors.joining())).append(';');
            }
        }
        return results.toString();
    }

    private static Properties settings(String stateDir) {
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "reference");
        settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDir + "/" + Thread.currentThread().getId());
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.METRIC_REPORTER_CLASSES_CONFIG, "");
        // The cache and these two intervals make results depend on the wall clock.
        settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
        settings.put("__emit.interval.ms.kstreams.windowed.aggregation__", 0L);
        settings.put("__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", 0L);
        return settings;
    }

    private static KStream<String, String> build(
            StreamsBuilder builder, String kind, String mode, Duration a, Duration b, Duration grace) {
        KStream<String, String> left = builder.stream("left");
        EmitStrategy emit = mode.equals("final") ? EmitStrategy.onWindowClose() : EmitStrategy.onWindowUpdate();
        ValueJoiner<String, String, String> pair = (l, r) -> l + "+" + r;
        switch (kind) {
            case "total":
                return left.groupByKey().aggregate(() -> "0/0", Reference::add, inMemory()).toStream();
            case "unfiltered":
                return describe(left.groupByKey().windowedBy(TimeWindows.ofSizeAndGrace(a, grace))
                    .count().mapValues(count -> count + "/0"));
            case "tumbling", "hopping":
                // Retention changes no result, except that a short one can lose a final one.
                return describe(events(left)
                    .windowedBy(TimeWindows.ofSizeAndGrace(a, grace).advanceBy(b)).emitStrategy(emit)
                    .aggregate(() -> "0/0", Reference::add,
                        Reference.<WindowStore<Bytes, byte[]>>inMemory().withRetention(Duration.ofDays(1))));
            case "sliding":
                return describe(events(left)
                    .windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(a, grace)).emitStrategy(emit)
                    .aggregate(() -> "0/0", Reference::add,
                        Reference.<WindowStore<Bytes, byte[]>>inMemory().withRetention(Duration.ofDays(1))));
            case "session":
                // The default retention forgets a session one millisecond before it closes. The
                // store in memory forgets it before its final result, so that mode takes RocksDB.
                Materialized<String, String, SessionStore<Bytes, byte[]>> store =
                    mode.equals("final") ? Materialized.with(TEXT, TEXT) : inMemory();
                return describe(events(left)
                    .windowedBy(SessionWindows.ofInactivityGapAndGrace(a, grace)).emitStrategy(emit)
                    .aggregate(() -> "0/0", Reference::add, (key, x, y) -> merge(x, y),
                        store.withRetention(a.plus(grace).plusMillis(1))));
            case "join":
                KStream<String, String> right = builder.stream("right");
                JoinWindows windows = JoinWindows.ofTimeDifferenceAndGrace(a, grace).after(b);
                StreamJoined<String, String, String> stores = StreamJoined.with(TEXT, TEXT, TEXT)
                    .withDslStoreSuppliers(BuiltInDslStoreSuppliers.IN_MEMORY).withLoggingDisabled();
                return switch (mode) {
                    case "inner" -> left.join(right, pair, windows, stores);
                    case "left" -> left.leftJoin(right, pair, windows, stores);
                    default -> left.outerJoin(right, pair, windows, stores);
                };
            default:
                KTable<String, String> table = builder.table("right", kind.equals("versioned")
                    ? Materialized.<String, String>as(Stores.persistentVersionedKeyValueStore("right", Duration.ofDays(1))).withLoggingDisabled()
                    : Reference.<KeyValueStore<Bytes, byte[]>>inMemory());
                return mode.equals("inner") ? left.join(table, pair) : left.leftJoin(table, pair);
        }
    }

    /** Windowed aggregations would otherwise take in tombstones, as "unfiltered" shows. */
    private static KGroupedStream<String, String> events(KStream<String, String> stream) {
        return stream.filter((key, value) -> value != null).groupByKey();
    }

    private static <S extends StateStore> Materialized<String, String, S> inMemory() {
        return Materialized.<String, String, S>with(TEXT, TEXT)
            .withStoreType(BuiltInDslStoreSuppliers.IN_MEMORY).withLoggingDisabled();
    }

    private static KStream<String, String> describe(KTable<Windowed<String>, String> table) {
        return table.toStream().map((windowed, totals) -> KeyValue.pair(
            windowed.key(), windowed.window().start() + "-" + windowed.window().end() + "=" + totals));
    }

    /** Totals are COUNT/SUM. */
    private static String add(String key, String value, String totals) {
        return merge(totals, "1/" + value);
    }

    private static String merge(String x, String y) {
        String[] p = x.split("/"), q = y.split("/");
        return (Long.parseLong(p[0]) + Long.parseLong(q[0])) + "/" + (Long.parseLong(p[1]) + Long.parseLong(q[1]));
    }

    private static Duration millis(String text) {
        return Duration.ofMillis(Long.parseLong(text));
    }

    private static String orNull(String text) {
        return text.equals("null") ? null : text;
    }
}
