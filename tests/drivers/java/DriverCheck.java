import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.ProtocolVersion;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.cql.BatchStatement;
import com.datastax.oss.driver.api.core.cql.BatchType;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.ResultSet;
import com.datastax.oss.driver.api.core.cql.Row;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.data.CqlDuration;
import com.datastax.oss.driver.api.core.data.CqlVector;
import com.datastax.oss.driver.api.core.metadata.schema.ClusteringOrder;
import com.datastax.oss.driver.api.core.metadata.schema.KeyspaceMetadata;
import com.datastax.oss.driver.api.core.metadata.schema.TableMetadata;
import com.datastax.oss.driver.api.core.servererrors.AlreadyExistsException;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Uses the Java driver as an application would. Arguments: the port, and a keyspace. */
public final class DriverCheck {
  private static final int READINGS = 300;

  private final CqlSession session;

  private DriverCheck(CqlSession session) {
    this.session = session;
  }

  public static void main(String[] arguments) {
    DriverConfigLoader config =
        DriverConfigLoader.programmaticBuilder()
            .withString(DefaultDriverOption.PROTOCOL_COMPRESSION, "lz4")
            .build();
    try (CqlSession session =
        CqlSession.builder()
            .addContactPoint(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])))
            .withLocalDatacenter("datacenter1")
            .withKeyspace(arguments[1])
            .withConfigLoader(config)
            .build()) {
      expect(ProtocolVersion.V5, session.getContext().getProtocolVersion());
      DriverCheck check = new DriverCheck(session);
      check.readsTheSchema();
      check.roundTripsValues();
      check.pagesThroughConcurrentWrites();
      check.appliesConditionalBatchOnce();
      check.seesAddedColumn();
      check.tellsErrorsApart();
    }
    System.out.println("passed");
  }

  private static void expect(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + " but got " + actual);
    }
  }

  private KeyspaceMetadata keyspace() {
    return session.getKeyspace().flatMap(session.getMetadata()::getKeyspace).orElseThrow();
  }

  private void readsTheSchema() {
    TableMetadata table = keyspace().getTable("readings").orElseThrow();
    expect("sensor", table.getPartitionKey().get(0).getName().asInternal());
    expect(List.of(ClusteringOrder.DESC), List.copyOf(table.getClusteringColumns().values()));
    expect(true, session.getMetadata().getTokenMap().isPresent());
  }

  private void roundTripsValues() {
    Object[] values = {
      "Zoë",
      Instant.ofEpochMilli(1_700_000_000_123L),
      new BigDecimal("-12.50"),
      Set.of("a", "b"),
      Map.of("x", 1),
      keyspace().getUserDefinedType("address").orElseThrow().newValue("Elm Street", 7),
      CqlDuration.from("1mo2d3h"),
      CqlVector.newInstance(0.5f, 2f)
    };
    String columns = "name, born, balance, tags, scores, home, notice, taste";
    String insert = "INSERT INTO people (" + columns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    session.execute(session.prepare(insert).bind(values));

    String select = "SELECT " + columns + " FROM people WHERE name = :name";
    Row row = session.execute(select, Map.of("name", "Zoë")).one();
    for (int i = 0; i < values.length; i++) {
      expect(values[i], row.getObject(i));
    }
  }

  private void pagesThroughConcurrentWrites() {
    PreparedStatement insert = session.prepare("INSERT INTO readings (sensor, at) VALUES (1, ?)");
    IntStream.range(0, READINGS)
        .mapToObj(at -> session.executeAsync(insert.bind(at)).toCompletableFuture())
        .toList()
        .forEach(CompletableFuture::join);

    ResultSet rows =
        session.execute(
            SimpleStatement.newInstance("SELECT at FROM readings WHERE sensor = 1").setPageSize(7));
    expect(7, rows.getAvailableWithoutFetching());
    expect(
        IntStream.range(0, READINGS).mapToObj(i -> READINGS - 1 - i).toList(),
        rows.map(row -> row.getInt("at")).all());
  }

  private void appliesConditionalBatchOnce() {
    BatchStatement batch =
        BatchStatement.newInstance(
            BatchType.LOGGED,
            session.prepare("INSERT INTO readings (sensor, at) VALUES (2, ?) IF NOT EXISTS").bind(1),
            SimpleStatement.newInstance("INSERT INTO readings (sensor, at) VALUES (2, ?)", 2));
    expect(true, session.execute(batch).wasApplied());
    expect(false, session.execute(batch).wasApplied());
  }

  private void seesAddedColumn() {
    PreparedStatement select = session.prepare("SELECT * FROM readings WHERE sensor = ?");
    expect(3, session.execute(select.bind(2)).getColumnDefinitions().size());
    session.execute("ALTER TABLE readings ADD note text");
    expect(4, session.execute(select.bind(2)).getColumnDefinitions().size());
    expect(true, keyspace().getTable("readings").orElseThrow().getColumn("note").isPresent());
  }

  private void tellsErrorsApart() {
    try {
      session.execute("CREATE TABLE readings (k int PRIMARY KEY)");
      throw new AssertionError("the table was created twice");
    } catch (AlreadyExistsException expected) {
      expect(true, expected.getMessage().contains("readings"));
    }
  }
}
