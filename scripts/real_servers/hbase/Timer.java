// HBase's side of `scripts/benchmark hbase`: Timer.java ROWS
//
// It loads a table, and then for each line "OPERATION THREADS SECONDS" of its input prints a rate.
// bench/hbase_timer/main.cc does the very same to Gemel.
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.util.Bytes;

public class Timer {
  static final int COLUMNS = 10;
  static final int VALUE_BYTES = 100;
  static final int ROWS_PER_SCAN = 100;
  static final int KEYS = 1_000_000_000;
  static final byte[] FAMILY = Bytes.toBytes("f");
  static final TableName READS = TableName.valueOf("reads");
  static final TableName WRITES = TableName.valueOf("writes");

  final Connection connection;
  final int rows;
  final Random random;
  final byte[][] qualifiers = new byte[COLUMNS][];
  final byte[][] values = new byte[COLUMNS][VALUE_BYTES];

  Timer(Connection connection, int rows, long seed) {
    this.connection = connection;
    this.rows = rows;
    random = new Random(seed);
    for (int i = 0; i < COLUMNS; i++) {
      qualifiers[i] = Bytes.toBytes("field" + i);
      random.nextBytes(values[i]);
    }
  }

  static byte[] keyOf(int number) {
    return Bytes.toBytes("user" + (KEYS + number));
  }

  static void expect(int cells, int wanted) {
    if (cells != wanted) throw new IllegalStateException(cells + " cells, not " + wanted);
  }

  Put putOf(int row, int firstColumn, int columns) {
    // `gemel serve --temp` keeps no log either.
    Put put = new Put(keyOf(row)).setDurability(Durability.SKIP_WAL);
    for (int i = firstColumn; i < firstColumn + columns; i++) {
      put.addColumn(FAMILY, qualifiers[i], values[i]);
    }
    return put;
  }

  void load() throws IOException {
    for (TableName table : List.of(READS, WRITES)) {
      ColumnFamilyDescriptor family = ColumnFamilyDescriptorBuilder.of(FAMILY);
      connection.getAdmin().createTable(
          TableDescriptorBuilder.newBuilder(table).setColumnFamily(family).build());
    }
    try (BufferedMutator mutator = connection.getBufferedMutator(READS)) {
      for (int row = 0; row < rows; row++) mutator.mutate(putOf(row, 0, COLUMNS));
    }
  }

  void scan(Table table) throws IOException {
    Scan scan = new Scan().withStartRow(keyOf(random.nextInt(rows - ROWS_PER_SCAN)));
    int cells = 0;
    // With a limit, HBase opens, reads and closes in one call.
    try (ResultScanner scanner = table.getScanner(scan.setLimit(ROWS_PER_SCAN))) {
      for (Result row : scanner) cells += row.size();
    }
    expect(cells, ROWS_PER_SCAN * COLUMNS);
  }

  long work(String operation, long deadline) throws IOException {
    long done = 0;
    boolean reads = operation.equals("get") || operation.equals("scan");
    try (Table table = connection.getTable(reads ? READS : WRITES)) {
      for (; System.nanoTime() < deadline; done++) {
        switch (operation) {
          case "insert" -> table.put(putOf(random.nextInt(KEYS), 0, COLUMNS));
          case "rewrite" -> table.put(putOf(random.nextInt(rows), 0, COLUMNS));
          case "update" -> table.put(putOf(random.nextInt(rows), random.nextInt(COLUMNS), 1));
          case "get" -> expect(table.get(new Get(keyOf(random.nextInt(rows)))).size(), COLUMNS);
          case "scan" -> scan(table);
          default -> throw new IllegalArgumentException(operation);
        }
      }
    }
    return done;
  }

  public static void main(String[] arguments) throws Exception {
    int rows = Integer.parseInt(arguments[0]);
    long seed = 0;
    ExecutorService pool = Executors.newCachedThreadPool();
    try (Connection connection = ConnectionFactory.createConnection()) {
      new Timer(connection, rows, seed).load();
      for (Scanner input = new Scanner(System.in); input.hasNext(); ) {
        String operation = input.next();
        int threads = input.nextInt();
        double seconds = Double.parseDouble(input.next());
        long start = System.nanoTime();
        List<Callable<Long>> jobs = new ArrayList<>();
        while (jobs.size() < threads) {
          Timer worker = new Timer(connection, rows, ++seed);
          jobs.add(() -> worker.work(operation, start + (long) (seconds * 1e9)));
        }
        long total = 0;
        for (Future<Long> count : pool.invokeAll(jobs)) total += count.get();
        System.out.println(total * 1e9 / (System.nanoTime() - start));
      }
    } finally {
      pool.shutdown();
    }
  }
}
