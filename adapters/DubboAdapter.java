import module java.base;
import org.apache.dubbo.common.URL;
import org.apache.dubbo.registry.zookeeper.ZookeeperRegistry;
import org.apache.dubbo.remoting.zookeeper.curator5.StateListener;
import org.apache.dubbo.remoting.zookeeper.curator5.ZookeeperClientManager;
import org.apache.dubbo.rpc.model.ApplicationModel;

/** Apache Dubbo's ZooKeeper registry, by interface. It exports and calls nothing. */
public final class DubboAdapter implements Protocol.Client {
  /** Dubbo's defaults: the session timeout, and the period of retries and notifications. */
  private static final int SESSION_MS = 60_000;
  private static final int PERIOD_MS = 5000;
  /** ZooKeeper's client waits up to this long before it reconnects. */
  private static final int RECONNECT_MS = 1000;

  /** One manager per client, so that clients do not share a session. */
  private final ZookeeperClientManager sessions = new ZookeeperClientManager();
  private final ZookeeperRegistry registry;
  private final Protocol.Reporter reporter;
  private URL registered;

  public static void main(String[] args) throws Exception {
    int sessionTimeoutMs = Protocol.settings().path("sessionTimeout").asInt(SESSION_MS);
    System.setProperty("dubbo.application.logger", "slf4j");
    // Boots the framework now, so that the first client does not wait for it.
    ApplicationModel.defaultModel();
    // Curator disconnects after two thirds of the timeout, and expires the session one timeout later.
    // Registering again takes up to two periods, and its notification two more after a stale list.
    long horizonMs = sessionTimeoutMs * 5L / 3 + RECONNECT_MS + 4 * PERIOD_MS;
    Protocol.serve("Dubbo 3.3.7", horizonMs, true,
        (servers, reporter) -> new DubboAdapter(servers, sessionTimeoutMs, reporter));
  }

  private DubboAdapter(List<String> servers, int sessionTimeoutMs, Protocol.Reporter reporter) {
    URL url = URL.valueOf("zookeeper://" + servers.getFirst())
        .addParameter("backup", String.join(",", servers.subList(1, servers.size())))
        .addParameter("session", sessionTimeoutMs)
        .addParameter("file-cache", false)
        // A failed first attempt is retried, and does not abort the application.
        .addParameter("check", false)
        // The tracker would switch to the servers' own addresses, and bypass the proxy.
        .addParameter("zookeeper.ensemble.tracker", false)
        .setScopeModel(ApplicationModel.defaultModel());
    this.reporter = reporter;
    registry = new ZookeeperRegistry(url, sessions);
    sessions.getZookeeperClientMap().get(servers.getFirst()).addStateListener(state -> {
      if (state == StateListener.SESSION_LOST) reporter.sessionLost();
    });
  }

  public String register(Protocol.Registration registration) {
    Map<String, String> parameters = new HashMap<>(registration.properties());
    parameters.putAll(Map.of("interface", registration.service(), "side", "provider",
        "timestamp", String.valueOf(System.currentTimeMillis())));
    registered = new URL(
        "dubbo", registration.host(), registration.port(), registration.service(), parameters);
    registry.register(registered);
    return "/dubbo/" + URL.encode(registration.service()) + "/providers/"
        + URL.encode(registered.toFullString());
  }

  public String update(Protocol.Registration registration) {
    URL previous = registered;
    String path = register(registration);
    registry.unregister(previous);
    return path;
  }

  public void deregister() {
    registry.unregister(registered);
  }

  public void subscribe(String service) {
    // Any group and version, since metadata may use those keys. The id replaces the pid.
    URL consumer = new URL("consumer", "127.0.0.1", 0, service, Map.of("interface", service,
        "side", "consumer", "group", "*", "version", "*", "id", UUID.randomUUID().toString()));
    // As a reference does: it registers itself, and subscribes to three categories.
    registry.register(consumer.addParameters("category", "consumers", "check", "false"));
    registry.subscribe(consumer.addParameter("category", "providers,configurators,routers"), urls -> {
      if (urls.getFirst().getCategory("providers").equals("providers")) reportView(service, urls);
    });
  }

  private void reportView(String service, List<URL> providers) {
    reporter.view(service, providers.stream()
        .filter(url -> !url.getProtocol().equals("empty"))
        .map(url -> Protocol.Instance.of(url.getHost(), url.getPort(), url.getParameter("revision")))
        .toList());
  }

  public void stop() {
    registry.destroy();
    sessions.destroy();
  }
}
