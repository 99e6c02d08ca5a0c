package bench;

import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.WindowStore;

/** The twins of the pipelines in workloads.go. Field names and order are those of the JSON. */
public final class Workloads {
  private static final String STORE = "totals";
  private static final Duration WINDOW = Duration.ofMinutes(5);
  // Behind a repartition, Kafka Streams would drop the records of the slower upstream tasks with less.
  private static final Duration GRACE = Duration.ofHours(1);
  private static final Serde<String> KEYS = Serdes.String();

  private Workloads() {}

  public static class Order {
    public long id;
    public String customer;
    public String product;
    public long amount;
    public double weight;
    public int quantity;
    public String currency;
    public String placed_at;
    public boolean express;
    public String note;
  }

  public static final class Line {
    public long order;
    public String product;
    public long total;
    public String currency;
  }

  public static final class Customer {
    public String country;
    public int tier;
    public String since;
  }

  public static final class Enriched extends Order {
    public Customer buyer;
  }

  public static class Totals {
    public long orders;
    public long revenue;
  }

  public static final class WindowTotals extends Totals {
    public long window_start;
    public long window_end;
  }

  static Topology build(Properties settings) {
    StreamsBuilder builder = new StreamsBuilder();
    String input = settings.getProperty("bench.input");
    String output = settings.getProperty("bench.output");
    switch (settings.getProperty("bench.workload")) {
      case "filter", "jq" -> read(builder, input, Order.class)
          .filter((key, order) -> order.quantity > 2)
          .mapValues(Workloads::line)
          .to(output, Produced.with(KEYS, Json.serde(Line.class)));
      case "enrich" -> read(builder, input, Enriched.class)
          .leftJoin(
              builder.globalTable(settings.getProperty("bench.table"), Consumed.with(KEYS, Json.serde(Customer.class))),
              (key, order) -> order.customer,
              (order, buyer) -> {
                order.buyer = buyer;
                return order;
              })
          .to(output, Produced.with(KEYS, Json.serde(Enriched.class)));
      // The DSL's cache would merge updates, and so give less output.
      case "aggregate", "large" -> {
        builder.addStateStore(Stores
            .keyValueStoreBuilder(Stores.persistentKeyValueStore(STORE), KEYS, Json.serde(Totals.class))
            .withCachingEnabled());
        read(builder, input, Order.class)
            .processValues(Aggregate::new, STORE)
            .to(output, Produced.with(KEYS, Json.serde(Totals.class)));
      }
      case "window" -> {
        builder.addStateStore(Stores
            .windowStoreBuilder(Stores.persistentWindowStore(STORE, WINDOW.plus(GRACE), WINDOW, false), KEYS, Json.serde(Totals.class))
            .withCachingEnabled());
        read(builder, input, Order.class)
            .selectKey((key, order) -> order.product)
            .repartition(Repartitioned.with(KEYS, Json.serde(Order.class)))
            .processValues(Windowed::new, STORE)
            .to(output, Produced.with(KEYS, Json.serde(WindowTotals.class)));
      }
      default -> throw new IllegalArgumentException("unknown workload");
    }
    return builder.build();
  }

  private static <T> KStream<String, T> read(StreamsBuilder builder, String topic, Class<T> type) {
    return builder.stream(topic, Consumed.with(KEYS, Json.serde(type)));
  }

  private static Line line(Order order) {
    Line line = new Line();
    line.order = order.id;
    line.product = order.product;
    line.total = order.amount * order.quantity;
    line.currency = order.currency;
    return line;
  }

  private static Totals add(Totals before, Order order) {
    Totals totals = before == null ? new Totals() : before;
    totals.orders++;
    totals.revenue += order.amount;
    return totals;
  }

  private static final class Aggregate extends ContextualFixedKeyProcessor<String, Order, Totals> {
    private KeyValueStore<String, Totals> store;

    @Override
    public void init(FixedKeyProcessorContext<String, Totals> context) {
      super.init(context);
      store = context.getStateStore(STORE);
    }

    @Override
    public void process(FixedKeyRecord<String, Order> record) {
      Totals totals = add(store.get(record.key()), record.value());
      store.put(record.key(), totals);
      context().forward(record.withValue(totals));
    }
  }

  private static final class Windowed extends ContextualFixedKeyProcessor<String, Order, WindowTotals> {
    private WindowStore<String, Totals> store;

    @Override
    public void init(FixedKeyProcessorContext<String, WindowTotals> context) {
      super.init(context);
      store = context.getStateStore(STORE);
    }

    @Override
    public void process(FixedKeyRecord<String, Order> record) {
      long start = record.timestamp() - record.timestamp() % WINDOW.toMillis();
      Totals totals = add(store.fetch(record.key(), start), record.value());
      store.put(record.key(), totals, start);
      WindowTotals result = new WindowTotals();
      result.orders = totals.orders;
      result.revenue = totals.revenue;
      result.window_start = start;
      result.window_end = start + WINDOW.toMillis();
      context().forward(record.withValue(result));
    }
  }
}
