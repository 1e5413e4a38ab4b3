import module java.base;
import com.fasterxml.jackson.databind.JsonNode;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.ExponentialBackoffRetry;
import org.apache.curator.x.discovery.ServiceCache;
import org.apache.curator.x.discovery.ServiceDiscovery;
import org.apache.curator.x.discovery.ServiceDiscoveryBuilder;
import org.apache.curator.x.discovery.ServiceInstance;
import org.apache.curator.x.discovery.ServiceType;
import org.apache.curator.x.discovery.details.JsonInstanceSerializer;
import org.apache.curator.x.discovery.details.ServiceCacheListener;

/** Apache Curator's service discovery, with a cache for each subscription. */
@SuppressWarnings("rawtypes")
public final class CuratorAdapter implements Protocol.Client {
  private static final String BASE_PATH = "/services";
  /** Curator has no default retry policy. These are the values of its own examples. */
  private static final int BACKOFF_MS = 1000;
  private static final int RETRIES = 3;
  /** ZooKeeper's client waits up to this long before it reconnects. */
  private static final int RECONNECT_MS = 1000;
  private static final JsonInstanceSerializer<HashMap> SERIALIZER =
      new JsonInstanceSerializer<>(HashMap.class);

  private final CuratorFramework curator;
  private final Protocol.Reporter reporter;
  private final List<ServiceCache<HashMap>> caches = new ArrayList<>();
  private ServiceDiscovery<HashMap> discovery;
  private ServiceInstance<HashMap> instance;

  public static void main(String[] args) throws Exception {
    JsonNode settings = Protocol.settings();
    int sessionTimeoutMs = settings.path("sessionTimeout")
        .asInt(CuratorFrameworkFactory.builder().getSessionTimeoutMs());
    int backoff = settings.path("backoff").asInt(BACKOFF_MS);
    int maxBackoff = settings.path("maxBackoff").asInt(Integer.MAX_VALUE);
    long maxSleepMs = Math.min(maxBackoff, backoff * ((1L << RETRIES) - 1));
    // Loads classes now, so that the first registration does not wait for them.
    SERIALIZER.deserialize(SERIALIZER.serialize(
        createInstance(new Protocol.Registration("", "", 0, new HashMap<>()), "")));
    // Curator disconnects after two thirds of the timeout, and expires the session one timeout later.
    long horizonMs = sessionTimeoutMs * 5L / 3 + RECONNECT_MS + maxSleepMs;
    Protocol.serve("Curator 5.9.0", horizonMs, true, (servers, reporter) -> new CuratorAdapter(
        CuratorFrameworkFactory.builder()
            .connectString(String.join(",", servers))
            .sessionTimeoutMs(sessionTimeoutMs)
            .retryPolicy(new ExponentialBackoffRetry(backoff, RETRIES, maxBackoff))
            // The tracker would switch to the servers' own addresses, and bypass the proxy.
            .ensembleTracker(false)
            .build(),
        reporter));
  }

  private CuratorAdapter(CuratorFramework curator, Protocol.Reporter reporter) {
    this.curator = curator;
    this.reporter = reporter;
    curator.getConnectionStateListenable().addListener((_, state) -> {
      if (state == ConnectionState.LOST) reporter.sessionLost();
    });
    curator.start();
  }

  /**
   * Starts discovery with the instance, if there is one, as Curator's examples do. If started before
   * the first connect, it would react to that by deleting and recreating the node.
   */
  private void startDiscovery() throws Exception {
    curator.blockUntilConnected();
    discovery = ServiceDiscoveryBuilder.builder(HashMap.class)
        .client(curator).basePath(BASE_PATH).serializer(SERIALIZER).thisInstance(instance).build();
    discovery.start();
  }

  /** Avoids the builder, which would search the network interfaces for an address. */
  private static ServiceInstance<HashMap> createInstance(
      Protocol.Registration registration, String id) {
    return new ServiceInstance<>(registration.service(), id, registration.host(),
        registration.port(), null, registration.properties(), System.currentTimeMillis(),
        ServiceType.DYNAMIC, null, true);
  }

  public String register(Protocol.Registration registration) throws Exception {
    instance = createInstance(registration, UUID.randomUUID().toString());
    if (discovery == null) startDiscovery();
    else discovery.registerService(instance);
    return getPath();
  }

  public String update(Protocol.Registration registration) throws Exception {
    instance = createInstance(registration, instance.getId());
    discovery.updateService(instance);
    return getPath();
  }

  private String getPath() {
    return BASE_PATH + "/" + instance.getName() + "/" + instance.getId();
  }

  public void deregister() throws Exception {
    discovery.unregisterService(instance);
  }

  public void subscribe(String service) throws Exception {
    if (discovery == null) startDiscovery();
    ServiceCache<HashMap> cache = discovery.serviceCacheBuilder().name(service).build();
    caches.add(cache);
    ServiceCacheListener listener = new ServiceCacheListener() {
      public synchronized void cacheChanged() {
        reporter.view(service, cache.getInstances().stream().map(entry -> Protocol.Instance.of(
            entry.getAddress(), entry.getPort(),
            entry.getPayload() == null ? null : entry.getPayload().get("revision"))).toList());
      }

      public void stateChanged(CuratorFramework client, ConnectionState state) {}
    };
    cache.addListener(listener);
    cache.start();
    listener.cacheChanged();
  }

  public void stop() throws Exception {
    try (curator; var _ = discovery) {
      for (ServiceCache<HashMap> cache : caches) cache.close();
    }
  }
}
