import module java.base;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.WatchedEvent;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooKeeper;

/**
 * Executes a script (script.ts) on ZooKeeper's own client, with the requests and watches of
 * zookeeper.cjs: all asynchronous, one listing in flight, and no payload parsed. peer.ts describes
 * its interface.
 */
public final class Peer {
  private static final int CONCURRENCY = 200;
  private static final Semaphore deliveries = new Semaphore(0);
  /** Closing has no asynchronous form. */
  private static final ExecutorService closers = Executors.newFixedThreadPool(CONCURRENCY);

  private static String connect;
  private static int timeout;

  /** Its callbacks all run on its session's event thread. */
  private static final class Client implements Watcher {
    final CompletableFuture<Void> registered = new CompletableFuture<>();
    final CompletableFuture<Void> listed = new CompletableFuture<>();
    final Map<String, byte[]> view = new HashMap<>();
    final String watchedPath;
    final ZooKeeper session;

    /** The client queues requests until it has connected. */
    Client(String[] line) throws IOException {
      watchedPath = line[5];
      session = new ZooKeeper(connect, timeout, _ -> {});
      register(line[3], line[4].getBytes(StandardCharsets.UTF_8));
      if (watchedPath.isEmpty()) listed.complete(null);
      else list();
    }

    @Override
    public void process(WatchedEvent event) {
      if (event.getType() == Event.EventType.NodeChildrenChanged) list();
    }

    void register(String path, byte[] data) {
      session.create(path, data, Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL, (code, _, _, _) -> {
        // An existing node is this client's, from before a lost connection.
        if (code != Code.NODEEXISTS.intValue()) checkResult(code);
      }, null);
      session.getData(path, true, (code, _, _, _, _) -> {
        if (code != Code.NONODE.intValue() && checkResult(code)) registered.complete(null);
        else register(path, data);
      }, null);
    }

    void list() {
      session.getChildren(watchedPath, this, (int code, String _, Object _, List<String> names) -> {
        if (checkResult(code)) onListing(names);
        else list();
      }, null);
    }

    void onListing(List<String> names) {
      for (String name : names) {
        if (view.containsKey(name)) continue;
        view.put(name, null);
        read(name);
      }
      int removedCount = view.size() - names.size();
      if (removedCount > 0) {
        view.keySet().retainAll(new HashSet<>(names));
        deliveries.release(removedCount);
      }
      listed.complete(null);
    }

    void read(String name) {
      session.getData(watchedPath + "/" + name, true, (code, _, _, data, _) -> {
        if (checkResult(code)) {
          view.put(name, data);
          deliveries.release();
        } else {
          read(name);
        }
      }, null);
    }

    CompletableFuture<Void> close() {
      return CompletableFuture.runAsync(() -> {
        try {
          session.close();
        } catch (InterruptedException error) {
          throw new IllegalStateException(error);
        }
      }, closers);
    }
  }

  /** False if the request must be retried. Any other failure ends the round. */
  private static boolean checkResult(int code) {
    if (code == Code.CONNECTIONLOSS.intValue()) return false;
    if (code == Code.OK.intValue()) return true;
    System.err.println("A request failed: " + Code.get(code));
    Runtime.getRuntime().halt(1);
    return false;
  }

  private static void printAndWait(String line) throws IOException {
    IO.println(line);
    System.in.read();
  }

  public static void main(String[] args) throws Exception {
    List<String[]> lines =
        Files.readAllLines(Path.of(args[0])).stream().map(line -> line.split("\t", -1)).toList();
    connect = args[1];
    timeout = Integer.parseInt(args[2]);
    int warmupDeliveries = Integer.parseInt(args[3]);
    int timelineDeliveries = Integer.parseInt(args[4]);
    Map<String, Client> clients = new HashMap<>();

    ZooKeeper setupSession = new ZooKeeper(connect, timeout, _ -> {});
    Semaphore warmupPermits = new Semaphore(CONCURRENCY);
    for (String[] line : lines) {
      if (line[0].equals("parent")) {
        setupSession.create(line[1], new byte[0], Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
      } else if (line[0].equals("warm")) {
        warmupPermits.acquire();
        Client client = new Client(line);
        clients.put(line[2], client);
        client.registered.runAfterBoth(client.listed, warmupPermits::release);
      }
    }
    setupSession.close();
    warmupPermits.acquire(CONCURRENCY);
    deliveries.acquire(warmupDeliveries);

    long begin = System.currentTimeMillis();
    for (String[] line : lines) {
      if (!line[0].equals("start") && !line[0].equals("stop")) continue;
      long delayMs = begin + (long) Double.parseDouble(line[1]) - System.currentTimeMillis();
      if (delayMs > 0) Thread.sleep(delayMs);
      if (line[0].equals("start")) clients.put(line[2], new Client(line));
      else clients.remove(line[2]).close();
    }
    // A blocking acquire would be woken by every delivery.
    while (!deliveries.tryAcquire(timelineDeliveries)) Thread.sleep(20);
    long convergedMs = System.currentTimeMillis() - begin;
    Thread.sleep(Long.parseLong(args[5]));
    printAndWait((timelineDeliveries + deliveries.availablePermits()) + " " + convergedMs);

    for (boolean isConsumer : List.of(true, false)) {
      clients.values().stream().filter(client -> client.watchedPath.isEmpty() != isConsumer)
          .map(Client::close).toList().forEach(CompletableFuture::join);
    }
    printAndWait("closed");
    System.exit(0);
  }
}
