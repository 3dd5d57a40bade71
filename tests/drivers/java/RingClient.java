import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.DefaultConsistencyLevel;
import com.datastax.oss.driver.api.core.AllNodesFailedException;
import com.datastax.oss.driver.api.core.cql.Row;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.metadata.NodeState;
import com.datastax.oss.driver.api.core.servererrors.UnavailableException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Scanner;

/**
 * Lends the Java driver to a test. Each line of input is a consistency level and a statement, or
 * "up" to ask how many nodes the driver has as up, and gets one line of output.
 */
public final class RingClient {
  private RingClient() {}

  public static void main(String[] arguments) {
    try (CqlSession session =
            CqlSession.builder()
                .addContactPoint(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])))
                .withLocalDatacenter("datacenter1")
                .build();
        Scanner input = new Scanner(System.in)) {
      while (input.hasNextLine()) {
        String[] parts = input.nextLine().split(" ", 2);
        System.out.println(parts.length == 1 ? countUp(session) : run(session, parts[0], parts[1]));
      }
    }
  }

  private static long countUp(CqlSession session) {
    return session.getMetadata().getNodes().values().stream()
        .filter(node -> node.getState() == NodeState.UP && node.getOpenConnections() > 0)
        .count();
  }

  private static String run(CqlSession session, String level, String statement) {
    try {
      Row row =
          session
              .execute(
                  SimpleStatement.newInstance(statement)
                      .setConsistencyLevel(DefaultConsistencyLevel.valueOf(level)))
              .one();
      return row == null ? "ok" : String.valueOf(row.getObject(0));
    } catch (UnavailableException error) {
      return describe(error);
    } catch (AllNodesFailedException errors) {
      // The driver tries one more coordinator, and there may be none.
      List<Throwable> first = errors.getAllErrors().values().iterator().next();
      return describe((UnavailableException) first.get(0));
    }
  }

  private static String describe(UnavailableException error) {
    return String.format(
        "unavailable %s %d %d", error.getConsistencyLevel(), error.getRequired(), error.getAlive());
  }
}
