package rollcall;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import kafka.Kafka;
import kafka.tools.StorageTool;

/**
 * Formats a missing data directory, then runs the broker, so that both share one JVM's start-up.
 * The arguments are the configuration file, the data directory, and options of the format command.
 */
public class Launcher {
  public static void main(String[] args) throws IOException {
    var configFile = args[0];
    var dataDirectory = Path.of(args[1]);
    if (!Files.exists(dataDirectory)) {
      var formatArgs = new ArrayList<>(List.of("format", "--config", configFile));
      formatArgs.addAll(List.of(args).subList(2, args.length));
      var exitCode = StorageTool.execute(formatArgs.toArray(String[]::new), System.out);
      if (exitCode != 0) System.exit(exitCode);
      installQuorumState(dataDirectory);
    }
    Kafka.main(new String[] {configFile});
  }

  /** Copies the file beside `dataDirectory`, if there is one, unless this start follows a wipe. */
  private static void installQuorumState(Path dataDirectory) throws IOException {
    var source = dataDirectory.resolveSibling("quorum-state");
    var marker = dataDirectory.resolveSibling("quorum-state.installed");
    if (!Files.exists(source) || Files.exists(marker)) return;
    Files.createFile(marker);
    var logDirectory = Files.createDirectories(dataDirectory.resolve("__cluster_metadata-0"));
    Files.copy(source, logDirectory.resolve("quorum-state"));
  }
}
