import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.state.*;

/**
 * Runs graphs of KTables through Kafka Streams. Each line of standard input is one, as graph_test.go writes it:
 *
 * <pre>step OPERATOR LEFT RIGHT;...;TOPIC KEY A/B TIMESTAMP;...;compare;...</pre>
 *
 * Its line of output has "ROUND TABLE KEY A B," for each row that there is at each "compare".
 */
public class Tables {
    private static final Serde<String> TEXT = Serdes.String();

    /** Its text, A/B, is what the tables hold. */
    private record Row(Long a, Long b) {
        static Row of(String text) {
            String[] fields = text.split("/");
            return new Row(number(fields[0]), number(fields[1]));
        }

        @Override
        public String toString() {
            return a + "/" + b;
        }
    }

    public static void main(String[] args) {
        List<String> graphs = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
        graphs.parallelStream().map(line -> run(line, args[0])).forEachOrdered(System.out::println);
    }

    private static String run(String line, String stateDir) {
        List<String[]> parts = Arrays.stream(line.split(";")).map(part -> part.split(" ")).toList();
        Properties settings = settings(stateDir);
        StreamsBuilder builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(settings)));
        List<KTable<String, String>> tables = new ArrayList<>();
        for (String[] step : parts) {
            if (step[0].equals("step")) {
                KTable<String, String> table = step[1].equals("table")
                    ? builder.table("in" + step[2], stored())
                    : build(step[1], tables.get(Integer.parseInt(step[2])), tables.get(Integer.parseInt(step[3])));
                table.toStream().to("t" + tables.size());
                tables.add(table);
            }
        }

        StringBuilder rows = new StringBuilder();
        Map<String, String> latest = new HashMap<>();
        int round = 0;
        try (TopologyTestDriver driver = new TopologyTestDriver(builder.build(), settings)) {
            for (String[] part : parts.subList(tables.size(), parts.size())) {
                if (!part[0].equals("compare")) {
                    driver.createInputTopic(part[0], TEXT.serializer(), TEXT.serializer())
                        .pipeInput(part[1], part[2].equals("deleted") ? null : part[2], Long.parseLong(part[3]));
                    continue;
                }
                for (int i = 0; i < tables.size(); i++) {
                    for (var update : driver.createOutputTopic("t" + i, TEXT.deserializer(), TEXT.deserializer()).readKeyValuesToList()) {
                        latest.compute("t" + i + " " + update.key, (key, old) -> update.value);
                    }
                }
                for (var row : latest.entrySet()) {
                    rows.append(round + " " + row.getKey() + " " + row.getValue().replace('/', ' ') + ",");
                }
                round++;
            }
        }
        return rows.toString();
    }

    private static Properties settings(String stateDir) {
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "tables");
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, "unused:0");
        settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDir + "/" + Thread.currentThread().getId());
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class);
        settings.put(StreamsConfig.METRIC_REPORTER_CLASSES_CONFIG, "");
        settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
        return settings;
    }

    private static KTable<String, String> build(String operator, KTable<String, String> left, KTable<String, String> right) {
        Function<String, String> foreignKey = value -> Objects.toString(Row.of(value).a, null);
        return switch (operator) {
            case "even" -> left.filter((key, value) -> Row.of(value).b != null && Row.of(value).b % 2 == 0, stored());
            case "small" -> left.filter((key, value) -> Row.of(value).a == null || Row.of(value).a < 6, stored());
            case "swap" -> map(left, row -> new Row(row.b == null ? null : row.b % 8, row.a));
            case "inner" -> left.join(right, Tables::merge, stored());
            case "left" -> left.leftJoin(right, Tables::merge, stored());
            case "outer" -> left.outerJoin(right, Tables::merge, stored());
            case "foreign-inner" -> left.join(right, foreignKey, Tables::merge, stored());
            case "foreign-left" -> left.leftJoin(right, foreignKey, Tables::merge, stored());
            case "sums-by-key" -> aggregate(left, null, rows -> new Row(sum(rows, Row::b), sum(rows, Row::a)));
            case "sums", "merged-sums" -> aggregate(left, foreignKey, rows -> new Row((long) rows.size(), sum(rows, Row::b)));
            case "extremes" -> aggregate(left, foreignKey, rows -> {
                var sorted = new TreeSet<>(values(rows, Row::b));
                return sorted.isEmpty() ? new Row(null, null) : new Row(sorted.first(), sorted.last());
            });
            case "distinct" -> aggregate(left, foreignKey, rows -> new Row(
                values(rows, Row::b).stream().distinct().count(), values(rows, Row::b).stream().filter(b -> b > 5).count()));
            default -> throw new IllegalArgumentException(operator);
        };
    }

    private static KTable<String, String> map(KTable<String, String> table, Function<Row, Row> mapper) {
        return table.mapValues(value -> mapper.apply(Row.of(value)).toString(), stored());
    }

    private static String merge(String left, String right) {
        Row l = Row.of(left == null ? "null/null" : left), r = Row.of(right == null ? "null/null" : right);
        long b = (left == null ? 0 : 1 + Objects.requireNonNullElse(l.b, 0L)) + (right == null ? 0 : 2 + 2 * Objects.requireNonNullElse(r.b, 0L));
        return new Row(r.a == null ? l.a : r.a, b).toString();
    }

    /**
     * Groups by the key if there is no other group. The aggregate is the list of a group's rows, since a
     * minimum cannot be subtracted from. Kafka Streams keeps a group that has none, so a filter takes it out.
     */
    private static KTable<String, String> aggregate(
            KTable<String, String> table, Function<String, String> group, Function<List<Row>, Row> fields) {
        return table.groupBy((key, value) -> KeyValue.pair(group == null ? key : group.apply(value), value))
            .aggregate(() -> ",", (key, row, rows) -> rows + row + ",", (key, row, rows) -> rows.replaceFirst("," + row + ",", ","), stored())
            .filter((key, rows) -> !rows.equals(","))
            .mapValues(rows -> fields.apply(Arrays.stream(rows.substring(1).split(",")).map(Row::of).toList()).toString(), stored());
    }

    private static List<Long> values(List<Row> rows, Function<Row, Long> field) {
        return rows.stream().map(field).filter(Objects::nonNull).toList();
    }

    private static Long sum(List<Row> rows, Function<Row, Long> field) {
        return values(rows, field).stream().reduce(Long::sum).orElse(null);
    }

    private static Materialized<String, String, KeyValueStore<Bytes, byte[]>> stored() {
        return Materialized.<String, String, KeyValueStore<Bytes, byte[]>>with(TEXT, TEXT).withLoggingDisabled();
    }

    private static Long number(String text) {
        return text.equals("null") ? null : Long.valueOf(text);
    }
}
