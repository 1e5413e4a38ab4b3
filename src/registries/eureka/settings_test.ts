import assert from "node:assert/strict";
import { formatScenarioYaml } from "../../scenario/scenario.ts";
import { assertRejected, loadTestPlan } from "../../scenario/scenario_testing.ts";

const FLEET = "registry: { type: eureka }\nproviders: { app: { count: 1 } }\n";
const SERVER = "registry.config.eureka.server";
const loadScenario = (...set) => loadTestPlan(FLEET, ...set).scenario;

Deno.test("the horizon is computed from the preset's timers and their overrides", () => {
  const getHorizonMs = (...set) => loadScenario(...set).horizonMs;
  assert.equal(getHorizonMs(), 6000 + 500 + 500 + 500 + 1000);
  assert.equal(getHorizonMs("registry.servers=1"), 8000);
  assert.equal(getHorizonMs("client.lease=10s"), 22_500);
  assert.equal(getHorizonMs("client.fullFetchEvery=20s"), 22_000);
  assert.equal(getHorizonMs(`${SERVER}.response-cache-update-interval-ms=5000`), 13_000);
  assert.equal(getHorizonMs(`${SERVER}.enable-self-preservation=true`), 122_500);
  assert.equal(getHorizonMs("client.preset=spring-cloud"), 540_500);
  assert.equal(
    getHorizonMs("client={ preset: spring-cloud, timeout: 8s, maxBackoff: 0s }"),
    300_500,
  );
});

Deno.test("the notes report whether self-preservation is on, and its misconfigurations", () => {
  const getNotes = (...set) => loadScenario(...set).notes.join("\n");
  const on = `${SERVER}.enable-self-preservation=true`;
  assert.match(getNotes(), /^Self-preservation is off.*$/);
  assert.match(getNotes("client.preset=spring-cloud"), /^Self-preservation is on.*$/);
  assert.match(getNotes(on), /^Self-preservation is on.*$/);
  assert.match(getNotes(on, `${SERVER}.renewal-percent-threshold=0`), /never evict/);
  assert.match(getNotes(on, "client.heartbeat=2s"), /every 1 s, but clients send one every 2 s/);
  assert.match(getNotes("client.heartbeat=3s"), /can expire before the first heartbeat/);
});

Deno.test("a saved scenario loads to the same run", () => {
  for (const preset of ["resilient", "spring-cloud"]) {
    const first = loadScenario(`client.preset=${preset}`, `${SERVER}.disable-delta=true`);
    assert.deepEqual(loadTestPlan(formatScenarioYaml(first)).scenario, first);
  }
});

Deno.test("settings that would be ignored, or would redirect traffic, are rejected", () => {
  const assertOverrideRejected = (set, reason) => assertRejected(() => loadScenario(set), reason);
  for (
    const key of [
      "server.port",
      "server.address",
      "spring.config.import",
      "eureka.server.my-url",
      "eureka.client.serviceUrl.defaultZone",
    ]
  ) assertOverrideRejected(`registry.config.${key}=x`, /is set by Rollcall/);
  assertOverrideRejected(
    "registry.config.SERVER_PORT=1",
    /is not a supported property/,
  );
  assertOverrideRejected(
    `${SERVER}.enable-self-preservaton=true`,
    /Did you mean .*enable-self-preservation/,
  );
  assertOverrideRejected(`${SERVER}.eviction-interval-timer-in-ms=5s`, /number/);
  assertOverrideRejected("client.lease=2500ms", /whole seconds/);
});

const createScenarioText = (...lines: string[]) =>
  `registry:\n  type: eureka\n  config:\n${lines.map((line) => `    ${line}\n`).join("")}`;

Deno.test("config takes nested maps and Spring's other spellings, and saves flat names", () => {
  const { scenario } = loadTestPlan(createScenarioText(
    "eureka:",
    "  server: { enableSelfPreservation: true, retentionTimeInMSInDeltaQueue: 7 }",
    "eureka.server: { eviction_interval_timer_in_ms: 8 }",
    "server.tomcat: { maxConnections: 9 }",
    "logging: { level: { com.netflix.My_Class: DEBUG, com.netflix.myclass: WARN } }",
  ));
  assert.deepEqual(scenario.registry.config, {
    ...loadScenario(`${SERVER}.enable-self-preservation=true`).registry.config,
    "eureka.server.retention-time-in-m-s-in-delta-queue": 7,
    "eureka.server.eviction-interval-timer-in-ms": 8,
    "server.tomcat.max-connections": 9,
    "logging.level.com.netflix.My_Class": "DEBUG",
    "logging.level.com.netflix.myclass": "WARN",
  });
  assert.deepEqual(loadTestPlan(formatScenarioYaml(scenario)).scenario, scenario);
});

Deno.test("each problem of a nested config is reported at its own line", () => {
  assertRejected(
    createScenarioText(
      "eureka.server.disable-delta: true",
      "eureka:",
      "  server:",
      "    disableDelta: false",
      "    evictionIntervalTimerInMs: 0",
      "    my_URL: x",
      "  instance:",
      "    leaseExpirationDurationInSeconds: 2",
      "    lease-renewal-interval-in-seconds: 1",
      "  client:",
      "    register_with_eureka: false",
      "    serviceUrl: { defaultZone: x }",
      "Server: { PORT: 1 }",
      "server.tomcat: { max-connections: 1, maxconnections: 2 }",
    ),
    /^7: .*disableDelta is the same property as eureka\.server\.disable-delta/,
    /^8: .*must be at least 1/,
    /^9: .*is set by Rollcall/,
    /^11: .*Set client\.lease instead/,
    /^12: .*Set client\.heartbeat instead/,
    /^14: .*is set by Rollcall/,
    /^15: .*registry\.connect/,
    /^16: .*is set by Rollcall/,
    /^17: .*is the same property/,
  );
});

Deno.test("an override replaces or removes a property in whichever spelling the file has", () => {
  const text = createScenarioText("eureka: { server: { disableDelta: true } }");
  const getValue = (value: string) =>
    loadTestPlan(text, `${SERVER}.disable-delta=${value}`).scenario.registry
      .config["eureka.server.disable-delta"];
  assert.deepEqual([getValue("false"), getValue("null")], [false, undefined]);
});

Deno.test("a property of the servers' embedded client adds a note with the client key", () => {
  const clientKeys = {
    "registryFetchIntervalSeconds=5": "fetchEvery",
    "fetchRegistry=false": "alwaysFetch",
    "eurekaServerReadTimeoutSeconds=9": "timeout",
    "eurekaServerConnectTimeoutSeconds=9": "timeout",
  };
  for (const [assignment, key] of Object.entries(clientKeys)) {
    const { notes } = loadScenario(`registry.config.eureka.client.${assignment}`);
    assert.ok(notes.at(-1).endsWith(`For the fleet, set client.${key}.`), assignment);
  }
  assertRejected(
    () => loadScenario("registry.config.eureka.client.rest-template-timeout.socket-timeout=1"),
    /Set client\.timeout instead/,
  );
});

Deno.test("only the first 100 problems are shown", () => {
  const lines = Array.from({ length: 500 }, (_, index) => `eureka.server.k${index}: 1`);
  assertRejected(
    createScenarioText(...lines),
    ...Array(100).fill(/is not a supported property/),
    /^Only 100 problems are shown/,
  );
});
