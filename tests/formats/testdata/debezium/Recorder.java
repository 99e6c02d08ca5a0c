import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.utils.converter.avro.AvroData;
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.io.ByteArrayOutputStream;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.*;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.zip.GZIPOutputStream;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Runs Debezium on the PostgreSQL at a port of this machine, and writes recording.jsonl.gz: a line for
 * each record, with its key and value as three converters write them. A line with an "avro_schema" comes before
 * the first record that names it, and their ids count from 1.
 */
public class Recorder {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final AvroData AVRO = new AvroData(100);
    private static final List<String> avroSchemas = new ArrayList<>();
    private static PrintStream out;

    public static void main(String[] args) throws Exception {
        out = new PrintStream(new GZIPOutputStream(new FileOutputStream("recording.jsonl.gz")), false, StandardCharsets.UTF_8);
        var sql = DriverManager.getConnection("jdbc:postgresql://127.0.0.1:" + args[0] + "/postgres", "postgres", "")
            .createStatement();
        sql.execute(Files.readString(Path.of("snapshot.sql")));

        var records = new LinkedBlockingQueue<SourceRecord>();
        var engine = DebeziumEngine.create(Connect.class).using(settings(args[0]))
            .using((success, message, error) -> {
                System.err.println("Debezium has stopped: " + message);
                Runtime.getRuntime().halt(1);
            })
            .notifying(event -> records.add(event.value())).build();
        Thread thread = new Thread(engine);
        thread.setDaemon(true);
        thread.start();

        for (String op = ""; !op.equals("m"); ) {
            SourceRecord record = records.take();
            Struct change = (Struct) record.value();
            op = change == null ? "" : change.getString("op");
            if (!(record.topic().endsWith("toasted") && op.equals("c"))) {
                write(record);
            }
            if (op.equals("r") && change.getStruct("source").getString("snapshot").equals("last")) {
                sql.execute(Files.readString(Path.of("changes.sql")));
            }
        }
        out.close();
        Runtime.getRuntime().halt(0);
    }

    private static Properties settings(String port) {
        Properties settings = new Properties();
        settings.put("name", "recorder");
        settings.put("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
        settings.put("offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
        settings.put("database.hostname", "127.0.0.1");
        settings.put("database.port", port);
        settings.put("database.user", "postgres");
        settings.put("database.dbname", "postgres");
        settings.put("plugin.name", "pgoutput");
        settings.put("topic.prefix", "shop");
        // By default Debezium says nothing of a truncate.
        settings.put("skipped.operations", "none");
        return settings;
    }

    private static void write(SourceRecord record) throws Exception {
        var line = new LinkedHashMap<String, Object>();
        line.put("table", record.topic().substring(record.topic().lastIndexOf('.') + 1));
        for (boolean envelope : List.of(false, true)) {
            line.put(envelope ? "enveloped" : "plain", Arrays.asList(
                json(record.keySchema(), record.key(), envelope), json(record.valueSchema(), record.value(), envelope)));
        }
        line.put("avro", Arrays.asList(avro(record.keySchema(), record.key()), avro(record.valueSchema(), record.value())));
        out.println(JSON.writeValueAsString(line));
    }

    private static String json(Schema schema, Object data, boolean envelope) {
        var converter = new JsonConverter();
        converter.configure(Map.of("schemas.enable", envelope), false);
        return data == null ? null : new String(converter.fromConnectData("", schema, data), StandardCharsets.UTF_8);
    }

    /** Apicurio's converter, with the frame that it and Confluent's write for a Confluent-compatible registry. */
    private static byte[] avro(Schema schema, Object data) throws Exception {
        if (data == null) {
            return null;
        }
        var avroSchema = AVRO.fromConnectSchema(schema);
        if (!avroSchemas.contains(avroSchema.toString())) {
            avroSchemas.add(avroSchema.toString());
            out.println(JSON.writeValueAsString(Map.of("avro_schema", avroSchema.toString())));
        }
        var bytes = new ByteArrayOutputStream();
        bytes.write(new byte[] {0, 0, 0, 0, (byte) (avroSchemas.indexOf(avroSchema.toString()) + 1)});
        new GenericDatumWriter<>(avroSchema)
            .write(AVRO.fromConnectData(schema, data), EncoderFactory.get().directBinaryEncoder(bytes, null));
        return bytes.toByteArray();
    }
}
