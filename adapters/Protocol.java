import module java.base;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;

/** Implements the protocol of docs/reference/adapter-protocol.md for the Java adapters. */
final class Protocol {
  /** One real client. Its methods are called one at a time, and may block. */
  interface Client {
    /** Returns the registration's path or key (the protocol's {@code place}), as update does. */
    String register(Registration registration) throws Exception;

    String update(Registration registration) throws Exception;

    void deregister() throws Exception;

    void subscribe(String service) throws Exception;

    void stop() throws Exception;
  }

  interface Starter {
    Client start(List<String> servers, Reporter reporter) throws Exception;
  }

  /** The properties are the metadata, the revision and the weight. */
  record Registration(String service, String host, int port, HashMap<String, String> properties) {}

  public record Instance(String address, int revision) {
    /** A foreign entry may have no revision. */
    static Instance of(String host, int port, Object revision) {
      String digits = String.valueOf(revision);
      return new Instance(host + ":" + port, digits.matches("\\d{1,9}") ? Integer.parseInt(digits) : 0);
    }
  }

  record Reporter(int client) {
    void view(String service, List<Instance> instances) {
      send(Map.of("type", "view", "client", client, "service", service, "instances", instances));
    }

    void sessionLost() {
      send(Map.of("type", "session-lost", "client", client));
    }
  }

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final PrintStream OUT =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
  private static final BufferedReader IN =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

  /** Reads the harness's hello, and returns the timers that the scenario sets. */
  static JsonNode settings() throws IOException {
    // Libraries log to standard output, which the protocol uses.
    System.setOut(System.err);
    return JSON.readTree(IN.readLine()).get("settings");
  }

  /** Responds to the hello, and then to every request until standard input ends. */
  static void serve(String name, long horizonMs, boolean tellsSessionLoss, Starter starter)
      throws IOException {
    // Loads the serialiser now, so that the first view does not wait for it.
    JSON.valueToTree(List.of(Instance.of("", 0, 0)));
    send(Map.of("type", "hello", "protocol", 1, "name", name, "horizonMs", horizonMs,
        "tellsSessionLoss", tellsSessionLoss));
    Map<Integer, ClientExecutor> executors = new HashMap<>();
    for (String line; (line = IN.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      int client = request.path("client").asInt();
      switch (request.get("type").asText()) {
        case "ping" -> respond(request, () -> null);
        case "stop" -> executors.remove(client).submitStop(request);
        default -> executors.computeIfAbsent(client, _ -> new ClientExecutor(starter)).submit(request);
      }
    }
    System.exit(0);
  }

  /** Runs a client's requests on its own thread, so that a blocked client delays no other. */
  private static final class ClientExecutor {
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final Starter starter;
    private Future<?> latestTask;
    private Client client;

    ClientExecutor(Starter starter) {
      this.starter = starter;
    }

    void submit(JsonNode request) {
      latestTask = thread.submit(() -> respond(request, () -> handleRequest(request)));
    }

    void submitStop(JsonNode request) {
      latestTask.cancel(true);
      submit(request);
      thread.shutdown();
    }

    private String handleRequest(JsonNode request) throws Exception {
      switch (request.get("type").asText()) {
        case "start" -> {
          List<String> servers = new ArrayList<>();
          request.get("servers").forEach(server -> servers.add(server.asText()));
          client = starter.start(servers, new Reporter(request.get("client").asInt()));
        }
        case "register" -> {
          return client.register(parseRegistration(request));
        }
        case "update" -> {
          return client.update(parseRegistration(request));
        }
        case "deregister" -> client.deregister();
        case "subscribe" -> client.subscribe(request.get("service").asText());
        case "stop" -> {
          if (client != null) client.stop();
        }
        default -> throw new UnsupportedOperationException("Unknown request");
      }
      return null;
    }
  }

  private static Registration parseRegistration(JsonNode request) {
    HashMap<String, String> properties = new HashMap<>();
    request.get("metadata").properties().forEach(e -> properties.put(e.getKey(), e.getValue().asText()));
    for (String key : List.of("revision", "weight")) properties.put(key, request.get(key).asText());
    String[] address = request.get("address").asText().split(":");
    return new Registration(
        request.get("service").asText(), address[0], Integer.parseInt(address[1]), properties);
  }

  private static void respond(JsonNode request, Callable<String> action) {
    JsonNode id = request.get("id");
    try {
      String path = action.call();
      send(path == null ? Map.of("type", "ok", "id", id) : Map.of("type", "ok", "id", id, "place", path));
    } catch (Exception | LinkageError error) {
      error.printStackTrace();
      send(Map.of("type", "failed", "id", id, "reason", error.toString()));
    }
  }

  private static void send(Map<String, ?> message) {
    OUT.println(JSON.valueToTree(message).toString());
  }
}
