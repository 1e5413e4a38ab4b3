import assert from "node:assert/strict";
import * as fc from "fast-check";
import { InputError } from "../common/errors.ts";
import { assertHostsAllowed } from "../run/existing_cluster.ts";
import { getExistingEndpoints } from "./existing_cluster.ts";
import { formatScenarioYaml } from "./scenario.ts";
import { assertRejected, createTimeline, FLEET, loadTestPlan } from "./scenario_testing.ts";

const createExistingScenario = (extraKeys = "", connect = "[127.0.0.1:2181, 127.0.0.2:2181]") =>
  FLEET.replace("type: zookeeper", `type: zookeeper, connect: ${connect}, ${extraKeys}`);

Deno.test("on an existing cluster, no step may target a server", () => {
  for (const step of ["crash, who: leader", "pause, who: server-2", "partition, who: servers"]) {
    assertRejected(
      createExistingScenario() + createTimeline(`at: 0s, do: ${step}`),
      /^7: .*server faults are not allowed/,
    );
  }
  loadTestPlan(createExistingScenario() + createTimeline("at: 0s, do: partition, who: web"));
});

Deno.test("what cannot be monitored or confined on an existing cluster is rejected", () => {
  assertRejected(
    createExistingScenario() + "gates: [servers.deaths == 0]",
    /^6: .*processes are not monitored/,
  );
  assertRejected(
    createExistingScenario() + "client: { adapter: curator }",
    /real clients/,
    /real clients/,
  );
  assertRejected(
    FLEET.replace("zookeeper", "zookeeper, tls: true"),
    /only to an existing cluster/,
  );
});

Deno.test("a literal password is rejected, and not quoted", () => {
  for (
    const text of [
      createExistingScenario("credentials: { username: me, password: hunter2 }"),
      createExistingScenario("credentials: me/hunter2"),
      createExistingScenario("", '["me:hunter2@127.0.0.1:2181"]'),
      createExistingScenario("", '"me:hunter2@127.0.0.1:2181"'),
    ]
  ) assertRejected(text, /^1: registry\.(?!.*hunter2)/);
});

Deno.test("the saved scenario keeps the secret reference and the abort thresholds", () => {
  const { scenario } = loadTestPlan(
    createExistingScenario('credentials: { username: me, password: "${ZK}" }'),
  );
  const { registry } = loadTestPlan(formatScenarioYaml(scenario)).scenario;
  assert.deepEqual(registry, scenario.registry);
  assert.deepEqual(
    [registry.servers, registry.credentials.password, registry.abort.for],
    [2, "${ZK}", 3000],
  );
});

const createScenarioText = (type: string, connect: unknown, extraKeys = "") =>
  FLEET.replace(
    "type: zookeeper",
    `type: ${type}, connect: ${JSON.stringify(connect)}, ${extraKeys}`,
  );
const CREDENTIALS = 'credentials: { username: me, password: "${PASSWORD}" }';

Deno.test("connect takes each registry's own string, and the saved scenario loads the same", () => {
  const cases = [
    ["zookeeper", "a:1,b:2, C/prod/", ["a:1/prod", "b:2/prod", "c:2181/prod"]],
    ["zookeeper", ["a:1/a/订单", "b:1,\n c:1,"], ["a:1/a/订单", "b:1/a/订单", "c:1/a/订单"]],
    ["zookeeper", ["zookeeper://a?backup=b:2,c"], ["a:2181", "b:2", "c:2181"]],
    ["zookeeper", ["zookeeper://a:1?backup=b:2", "c:3"], ["a:1", "b:2", "c:3"]],
    ["zookeeper", "zookeeper://a:1/org.apache.dubbo.registry.RegistryService?backup=b:2", [
      "a:1",
      "b:2",
    ]],
    ["zookeeper", "[0:0::1],[2001:DB8::2]:3/", ["[::1]:2181", "[2001:db8::2]:3"]],
    ["etcd", "http://a:80/, b", ["http://a:80", "http://b:2379"]],
    ["etcd", ["a:1", "HTTPS://[::1]"], ["https://a:1", "https://[::1]:2379"]],
    ["kafka", "my_broker,b:1", ["my_broker:9092", "b:1"]],
    ["kafka", "sasl_ssl://a:1,b", ["SASL_SSL://a:1", "SASL_SSL://b:9092"], CREDENTIALS],
    ["eureka", "http://a/eureka/, https://a/x", ["http://a:80/eureka", "https://a:443/x"]],
  ];
  for (const [type, connect, expected, extraKeys] of cases) {
    const { scenario } = loadTestPlan(createScenarioText(type, connect, extraKeys));
    assert.deepEqual(scenario.registry.connect, expected);
    assert.equal(scenario.registry.servers, expected.length);
    assert.deepEqual(
      loadTestPlan(formatScenarioYaml(scenario)).scenario.registry,
      scenario.registry,
    );
  }
});

Deno.test("a TLS scheme enables TLS for every server, with the options of registry.tls", () => {
  const getTls = (...args) =>
    getExistingEndpoints(loadTestPlan(createScenarioText(...args)).scenario).map(({ tls }) => tls);
  assert.deepEqual(getTls("etcd", "https://a,b"), [{}, {}]);
  assert.deepEqual(getTls("etcd", "http://a", "tls: false"), [undefined]);
  assert.deepEqual(getTls("kafka", "SSL://a", "tls: { serverName: b }"), [{ serverName: "b" }]);
  assert.deepEqual(getTls("kafka", "SASL_PLAINTEXT://a", CREDENTIALS), [undefined]);
  assert.deepEqual(getTls("zookeeper", "zookeeper://a", "tls: true"), [{}]);
  assert.deepEqual(getTls("eureka", "https://a/eureka"), [{}]);
});

Deno.test("a scheme that contradicts tls, credentials or another scheme is rejected", () => {
  const cases = [
    ["etcd", "https://a", "tls: false", /means TLS, but registry.tls is false/],
    ["etcd", "http://a,b", "tls: true", /means no TLS/],
    ["etcd", ["http://a", "https://b"], "", /two schemes, http and https/],
    ["eureka", "https://a/,http://b/", "tls: { serverName: a }", /scheme http, which means no TLS/],
    ["kafka", "PLAINTEXT://a", "tls: true", /means no TLS/],
    ["kafka", "SASL_SSL://a", "", /credentials is missing/],
    ["kafka", "SSL://a", CREDENTIALS, /means no SASL/],
  ];
  for (const [type, connect, extraKeys, expected] of cases) {
    assertRejected(createScenarioText(type, connect, extraKeys), expected);
  }
});

Deno.test("a malformed address is rejected with an example that its registry accepts", () => {
  const common = ["", ",", "a:0", "a:65536", "a:b", "a b", "a;b", "a\\b", "::1", "a?x=1", "${A}"];
  const cases = {
    zookeeper: [
      ...common,
      "http://a",
      "a//b",
      "a:1/a b:1",
      "a:1/a;b:1",
      "a/${CHROOT}",
      "a/$CHROOT",
      "a/b/../c",
      "a/\0",
      "zk://a?backup=b/c&timeout=1",
    ],
    etcd: [...common, "unix://a", "a/v3", "a?backup=b"],
    kafka: [...common, "https://a", "a:1/chroot"],
    eureka: [
      ...common.map((text) => `http://${text}`),
      "a:8761",
      "http://a/ http://b/",
      "http://a/x b:1",
    ],
  };
  for (const [type, addresses] of Object.entries(cases)) {
    const { example } = loadTestPlan(FLEET.replace("zookeeper", type)).scenario.driver.existing
      .connectSyntax;
    assert.equal(loadTestPlan(createScenarioText(type, example)).scenario.registry.servers, 2);
    const expected = new RegExp(`^1: registry\\.connect .*as in ${RegExp.escape(example)}$`);
    for (const address of addresses) assertRejected(createScenarioText(type, address), expected);
  }
});

Deno.test("duplicates, two chroots and too many servers are rejected in any spelling", () => {
  const assertConnectRejected = (connect, expected) =>
    assertRejected(createScenarioText("zookeeper", connect), expected);
  assertConnectRejected(["a/x", "b,A:2181"], /lists a:2181\/x twice/);
  assertConnectRejected(["a/one", "b/two"], /two chroots, \/one and \/two/);
  assertConnectRejected(Array.from({ length: 33 }, (_, i) => `h${i}`).join(), /lists 33 servers/);
  assertConnectRejected(["a", "b:c"], /registry\.connect\.1 has an address/);
  assertRejected(
    createScenarioText("dns", "a:53"),
    /dns runs only on servers that Rollcall starts/,
  );
});

Deno.test("a password in a URL is rejected and not quoted, whatever characters it has", () => {
  const templates = [
    ["eureka", (password) => `http://a/eureka,https://me:${password}@b/eureka`],
    ["zookeeper", (password) => `zookeeper://a?backup=b&password=${password}`],
    ["etcd", (password) => [`https://me:${password}@a`]],
  ];
  fc.assert(
    fc.property(fc.constantFrom(...templates), fc.string(), ([type, createConnect], text) => {
      assert.throws(
        () => loadTestPlan(createScenarioText(type, createConnect(`hunter2${text}hunter2`))),
        (error) =>
          error instanceof InputError && /^(?!.*hunter2).*credentials/s.test(error.message),
      );
    }),
    { seed: 1, numRuns: 60 },
  );
});

Deno.test("every host of a connection string needs --allow-host", () => {
  const plan = loadTestPlan(
    createScenarioText("zookeeper", "zookeeper://localhost?backup=B.invalid,[2001:db8::1]:1"),
  );
  assert.throws(
    () => assertHostsAllowed(plan, {}),
    /--allow-host b\.invalid --allow-host 2001:db8::1$/,
  );
  assert.throws(
    () => assertHostsAllowed(plan, { allowHost: ["b.invalid"] }),
    /add --allow-host 2001/,
  );
  assertHostsAllowed(plan, { allowHost: ["b.invalid", "2001:db8::1"] });
});

Deno.test("a group can name exactly the servers of a connection string", () => {
  const text = createScenarioText("zookeeper", ["a,b,c,d"]);
  loadTestPlan(text, "consumers.web.servers=server-4");
  assertRejected(
    () => loadTestPlan(text, "registry.connect=a,b", "consumers.web.servers=server-3"),
    /names "server-3", which is not a server/,
  );
});

Deno.test("a password in a URL is not quoted by the errors of YAML or --set", () => {
  const url = "http://me:hunter2@localhost/eureka";
  const text = createScenarioText("eureka", url);
  const loaders = [
    () => loadTestPlan(FLEET.replace("zookeeper", `eureka, connect: ${url},${url}`)),
    () => loadTestPlan(FLEET, `registry.connect=[${url}`),
    () => loadTestPlan(FLEET, "registry.connect=[zookeeper://a?password=hunter2"),
    () => loadTestPlan(text, "registry.connect.0=x"),
  ];
  for (const load of loaders) {
    assert.throws(load, (error) => error instanceof InputError && !/hunter2/.test(error.message));
  }
});
