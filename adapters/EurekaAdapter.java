import module java.base;
import com.fasterxml.jackson.databind.JsonNode;
import com.netflix.appinfo.ApplicationInfoManager;
import com.netflix.appinfo.InstanceInfo;
import com.netflix.appinfo.MyDataCenterInstanceConfig;
import com.netflix.appinfo.providers.EurekaConfigBasedInstanceInfoProvider;
import com.netflix.discovery.CacheRefreshedEvent;
import com.netflix.discovery.DefaultEurekaClientConfig;
import com.netflix.discovery.DiscoveryClient;
import com.netflix.discovery.Jersey3DiscoveryClientOptionalArgs;
import com.netflix.discovery.shared.Application;
import com.netflix.discovery.shared.transport.jersey3.Jersey3TransportClientFactories;
import jakarta.ws.rs.client.ClientRequestContext;
import jakarta.ws.rs.client.ClientRequestFilter;
import jakarta.ws.rs.client.ClientResponseContext;
import jakarta.ws.rs.client.ClientResponseFilter;

/** Netflix's Eureka client, on its Jersey transport. */
public final class EurekaAdapter implements Protocol.Client {
  private static final Map<String, List<String>> PROPERTIES_BY_TIMER = Map.of(
      "heartbeat", List.of("lease.renewalInterval"),
      "lease", List.of("lease.duration"),
      "fetchEvery", List.of("client.refresh.interval"),
      "timeout", List.of("eurekaServer.readTimeout", "eurekaServer.connectTimeout"));
  /** The client needs an instance even if it registers none. */
  private static final Protocol.Registration NO_REGISTRATION =
      new Protocol.Registration("nobody", "127.0.0.1", 0, new HashMap<>());

  private final List<String> servers;
  private final Protocol.Reporter reporter;
  private DiscoveryClient client;

  public static void main(String[] args) throws Exception {
    JsonNode settings = Protocol.settings();
    PROPERTIES_BY_TIMER.forEach((timer, properties) -> {
      if (!settings.has(timer)) return;
      long ms = settings.get(timer).asLong();
      if (ms % 1000 != 0) throw new IllegalArgumentException(timer + " must be whole seconds.");
      for (String name : properties) System.setProperty("eureka." + name, "" + ms / 1000);
    });
    var config = new DefaultEurekaClientConfig();
    var lease = createInfoManager(NO_REGISTRATION).getInfo().getLeaseInfo();
    int fetchSeconds = config.getRegistryFetchIntervalSeconds();
    int backoff = Math.max(
        fetchSeconds * config.getCacheRefreshExecutorExponentialBackOffBound(),
        lease.getRenewalIntervalInSecs() * config.getHeartbeatExecutorExponentialBackOffBound());
    // Servers let a lease run for twice its duration.
    int maxDelaySeconds = Math.max(
        2 * lease.getDurationInSecs(), config.getEurekaServerReadTimeoutSeconds() + backoff);
    long horizonMs = (maxDelaySeconds + fetchSeconds) * 1000L;
    Protocol.serve("Netflix's Eureka client 2.0.6", horizonMs, false, EurekaAdapter::new);
  }

  private EurekaAdapter(List<String> servers, Protocol.Reporter reporter) {
    this.servers = servers;
    this.reporter = reporter;
  }

  /** Encodes a service name as the simulated clients do, since Eureka folds case. */
  private static String encodeAppName(String service) {
    return Pattern.compile("^c(?=oordinator-)|[^a-z0-9.-]").matcher(service)
        .replaceAll(match -> "_%04x".formatted((int) match.group().charAt(0)))
        .toUpperCase(Locale.ROOT);
  }

  private static ApplicationInfoManager createInfoManager(Protocol.Registration registration) {
    var config = new MyDataCenterInstanceConfig() {
      public String getAppname() { return encodeAppName(registration.service()); }
      public String getInstanceId() { return registration.host() + ":" + registration.port(); }
      public String getHostName(boolean refresh) { return registration.host(); }
      public String getIpAddress() { return registration.host(); }
      public int getNonSecurePort() { return registration.port(); }
      public Map<String, String> getMetadataMap() { return registration.properties(); }
    };
    return new ApplicationInfoManager(config, new EurekaConfigBasedInstanceInfoProvider(config).get());
  }

  /** Deferred to the first request, since the client's constructor decides whether it registers. */
  private void createClient(Protocol.Registration registration) {
    var options = new Jersey3DiscoveryClientOptionalArgs();
    options.setAdditionalFilters(List.of(new ErrorPageFilter()));
    client = new DiscoveryClient(createInfoManager(registration), new DefaultEurekaClientConfig() {
      public boolean shouldRegisterWithEureka() { return registration != NO_REGISTRATION; }
      public List<String> getEurekaServerServiceUrls(String zone) {
        return servers.stream().map(server -> "http://" + server + "/eureka/").toList();
      }
    }, Jersey3TransportClientFactories.getInstance(), options);
  }

  /**
   * This transport reads any body in a heartbeat's response as an instance. On the error page of a
   * 404 it would throw, and so not register again.
   */
  public static final class ErrorPageFilter implements ClientRequestFilter, ClientResponseFilter {
    public void filter(ClientRequestContext request) {}

    public void filter(ClientRequestContext request, ClientResponseContext response) throws IOException {
      if (response.getStatus() != 404) return;
      try (InputStream page = response.getEntityStream()) {
        page.transferTo(OutputStream.nullOutputStream());
      }
      response.setEntityStream(InputStream.nullInputStream());
    }
  }

  public String register(Protocol.Registration registration) {
    createClient(registration);
    // As under Spring: the status change registers the instance immediately.
    client.getApplicationInfoManager().setInstanceStatus(InstanceInfo.InstanceStatus.UP);
    InstanceInfo info = client.getApplicationInfoManager().getInfo();
    return info.getAppName() + "/" + info.getId();
  }

  public String update(Protocol.Registration registration) {
    client.getApplicationInfoManager().registerAppMetadata(registration.properties());
    return null;
  }

  public void deregister() {
    client.shutdown();
  }

  public void subscribe(String service) {
    if (client == null) createClient(NO_REGISTRATION);
    client.registerEventListener(event -> {
      if (event instanceof CacheRefreshedEvent) reportView(service);
    });
    reportView(service);
  }

  private synchronized void reportView(String service) {
    Application app = client.getApplication(encodeAppName(service));
    reporter.view(service, app == null ? List.of() : app.getInstances().stream()
        .filter(entry -> entry.getStatus() == InstanceInfo.InstanceStatus.UP)
        .map(entry -> Protocol.Instance.of(
            entry.getIPAddr(), entry.getPort(), entry.getMetadata().get("revision")))
        .toList());
  }

  public void stop() {
    if (client != null) client.shutdown();
  }
}
