package bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/**
 * Runs one application after another in the same JVM, so that a warm-up counts for all.
 * Each line of standard input is "stop", or tab-separated settings to start with.
 */
public final class Main {
  private static volatile long collectedBeforeRunning;

  private Main() {}

  public static void main(String[] args) throws Exception {
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    KafkaStreams streams = null;
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      if (line.equals("stop")) {
        long collecting = collectorMillis() - collectedBeforeRunning;
        streams.close();
        System.err.println("STOPPED " + collecting);
      } else {
        streams = start(line);
      }
    }
    System.exit(0);
  }

  private static long collectorMillis() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionTime).sum();
  }

  private static KafkaStreams start(String line) {
    Properties settings = new Properties();
    for (String setting : line.split("\t")) {
      String[] parts = setting.split("=", 2);
      settings.put(parts[0], parts[1]);
    }
    if (settings.containsKey("bench.block.cache")) {
      settings.put("rocksdb.config.setter", LargerBlockCache.class);
    }
    KafkaStreams streams = new KafkaStreams(Workloads.build(settings), settings);
    streams.setStateListener((now, before) -> {
      if (now == KafkaStreams.State.RUNNING) {
        collectedBeforeRunning = collectorMillis();
        System.err.println("RUNNING");
      }
    });
    streams.setUncaughtExceptionHandler(error -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.start();
    return streams;
  }

  /** The record cache does not serve a global store's readers, so RocksDB gets the budget. */
  public static final class LargerBlockCache implements RocksDBConfigSetter {
    private Cache cache;

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
      cache = new LRUCache(Long.parseLong((String) settings.get("bench.block.cache")));
      BlockBasedTableConfig table = (BlockBasedTableConfig) options.tableFormatConfig();
      options.setTableFormatConfig(table.setBlockCache(cache));
    }

    @Override
    public void close(String store, Options options) {
      cache.close();
    }
  }
}
