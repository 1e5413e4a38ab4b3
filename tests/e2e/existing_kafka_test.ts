import { deepEqual, equal, match, notEqual, ok, rejects, throws } from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { InputError } from "../../src/common/errors.ts";
import { generateNamespace } from "../../src/model/cluster_access.ts";
import { createAuthority } from "../../src/network/certificates_testing.ts";
import { kafka } from "../../src/registries/bus/kafka/mod.ts";
import { serverSchema } from "../../src/registries/bus/kafka/settings.ts";
import kafkajs from "../../src/registries/bus/kafka/wire/kafkajs.ts";
import { formatKey } from "../../src/registries/bus/wire/change.ts";
import { TOPIC } from "../../src/registries/bus/kafka/wire/metadata.ts";
import { formatScenarioYaml } from "../../src/scenario/scenario.ts";
import { assertRejected, loadTestPlan } from "../../src/scenario/scenario_testing.ts";
import { assertCause } from "../support/assertions.ts";
import { createClusterContext } from "../support/existing_cluster.ts";
import { CliProcess, listProcesses, waitUntil } from "../support/cli.ts";
import { PASSWORD, startSecuredBroker } from "../support/secured_kafka.ts";

const { TOPIC: TOPIC_RESOURCE, BROKER: BROKER_RESOURCE } = kafkajs.ConfigResourceTypes;
const ENV = { KAFKA_PASSWORD: PASSWORD, KAFKAJS_LOG_LEVEL: "debug" };
const FLEET = {
  services: ["orders"],
  client: {
    lease: "2s",
    renewEvery: "400ms",
    timeout: "1s",
    refreshEvery: "1s",
    maxBackoff: "200ms",
  },
  providers: { app: { count: 6 }, late: { count: 4, autostart: false } },
  consumers: { web: { count: 3 } },
};
const ENDLESS_SCENARIO = { ...FLEET, timeline: [{ at: "5m", do: "start", who: "late" }] };

/** Creates the default bus topic, the topic of another run, and an application's topic. */
async function createForeignTopics({ owner, admin }) {
  const topics = [TOPIC, generateNamespace(), "orders"];
  await admin.createTopics({ topics: topics.map((topic) => ({ topic })), waitForLeaders: false });
  const producer = owner.producer({ createPartitioner: () => () => 0 });
  await producer.connect();
  const messages = [formatKey({ list: "orders", name: "127.0.0.1:8080" }), " beat centre-1"]
    .map((key) => ({ key, value: "foreign" }));
  for (const topic of topics) await producer.send({ topic, messages });
  await producer.disconnect();
}

/** Includes the bytes of every record. Any use of a consumer group would add the offsets topic. */
async function readBrokerContents({ admin, dataDirectory }) {
  const topics = (await admin.listTopics()).sort();
  const records = topics.map((topic) =>
    globSync(join(dataDirectory, `${topic}-*`, "*.log")).map((file) => Deno.readFileSync(file))
  );
  return { topics, records, groups: (await admin.listGroups()).groups };
}

function assertNoPassword(command) {
  const files = globSync("**/*.*", { cwd: command.workingDirectory }).map((name) =>
    join(command.workingDirectory, name)
  )
    .filter((file) => Deno.statSync(file).isFile);
  const texts = files.map((file) => {
    const bytes = Deno.readFileSync(file);
    // The history of a run in progress has no gzip trailer.
    return new TextDecoder().decode(
      file.endsWith(".gz") ? gunzipSync(bytes, { finishFlush: 2 }) : bytes,
    );
  });
  ok(texts.some((text) => text.includes("${KAFKA_PASSWORD}")));
  const commands = listProcesses().map(({ command }) => command);
  for (const text of [...texts, ...commands, command.stdout, command.stderr]) {
    ok(!text.includes(PASSWORD.slice(-36)), text);
  }
  return files;
}

Deno.test("an existing broker with TLS, SASL and ACLs", async (t) => {
  await using broker = await startSecuredBroker();
  const { ports, admin, authority, directory } = broker;
  await createForeignTopics(broker);
  const before = await readBrokerContents(broker);
  deepEqual(before.records.map(([{ length }]) => length > 0), [true, true, true]);

  const tls = { ca: authority.ca };
  const { cert, key } = authority.issueCertificate("client");
  const connectTo = (port, host = "127.0.0.1") => ({ type: "kafka", connect: [`${host}:${port}`] });
  const login = (mechanism, username = "tester", password = "${KAFKA_PASSWORD}") => (
    { ...connectTo(ports.sasl), tls, credentials: { username, password, mechanism } }
  );
  const abort = { answerTime: "5s", for: "20s" };

  await t.step("a run passes with faults on its centres, and deletes its topic", async () => {
    await using run = CliProcess.startScenario(
      {
        ...FLEET,
        registry: { ...login("scram-sha-512"), abort, config: { "log.roll.ms": 7000 } },
        timeline: [
          { at: "0s", do: "start", who: "late" },
          { at: "1s", do: "delay", who: "centre-2", by: "20ms", for: "1s" },
          { at: "1s", do: "crash", who: "centre-1", for: "100ms" },
        ],
        gates: ["discovery.count == 12"],
      },
      [],
      ENV,
    );
    await run.waitForPhase("playing");
    ok(assertNoPassword(run).some((file) => file.endsWith("centre.json")));
    const name = Deno.readTextFileSync(join(run.outputDirectory, "namespace.txt")).trim();
    const { resources } = await admin.describeConfigs({
      resources: [{ type: TOPIC_RESOURCE, name }],
    });
    const topicConfig = resources[0].configEntries.map((entry) =>
      `${entry.configName}=${entry.configValue}`
    );
    ok(topicConfig.includes("cleanup.policy=compact") && topicConfig.includes("segment.ms=7000"));
    const { servers, measures } = await run.waitForExit(0);
    equal(servers["server-1"].role, "leader");
    ok(servers["centre-2"].counters.linkBytes > 0);
    equal(measures.foreign.count, 0);
    ok(assertNoPassword(run).some((file) => file.endsWith(".gz")));
    // The centres' CPU time alone must not be reported as that of all servers.
    deepEqual([measures.servers.cpu.seconds, servers["server-1"].cpuSeconds], [null, null]);
    await using evaluated = new CliProcess().start([
      "report",
      run.outputDirectory,
      "--gate",
      "servers.cpu.seconds < 999",
    ]);
    await evaluated.waitForExit(3);
    deepEqual(await readBrokerContents(broker), before);
  });

  await t.step(
    "an interrupted run deletes its topic, and a client certificate authenticates",
    async () => {
      // The broker advertises 127.0.0.1, so it is the leader of a partially listed cluster.
      const registry = {
        ...connectTo(ports.mutual, "SSL://localhost"),
        tls: { ...tls, cert, key, serverName: "broker.test" },
        abort,
      };
      await using run = CliProcess.startScenario({ ...ENDLESS_SCENARIO, registry });
      await run.waitForPhase("playing");
      equal((await admin.listTopics()).length, before.topics.length + 1);
      run.child.kill("SIGINT");
      equal((await run.waitForExit(130)).servers["server-1"].role, "leader");
      deepEqual(await readBrokerContents(broker), before);
    },
  );

  await t.step("clean deletes the topic of a killed run, and nothing else", async () => {
    const registry = { ...login("plain"), centres: 1, abort };
    await using run = CliProcess.startScenario({ ...ENDLESS_SCENARIO, registry }, [], ENV);
    await run.waitForPhase("playing");
    run.child.kill("SIGKILL");
    await run.exited;
    await waitUntil("the centre has exited", () => run.supervisedProcesses.length === 0);
    equal((await admin.listTopics()).length, before.topics.length + 1);
    await using clean = new CliProcess().start(["clean", run.outputDirectory], ENV);
    await clean.waitForExit(0);
    match(clean.stdout, /topic rollcall-\d+/);
    deepEqual(await readBrokerContents(broker), before);
  });

  await t.step("a wrong password is tried once, and is not printed", async () => {
    const env = { KAFKA_PASSWORD: `not ${PASSWORD}` };
    await using run = CliProcess.startScenario(
      { ...FLEET, registry: login("scram-sha-256") },
      [],
      env,
    );
    assertCause((await run.waitForExit(3)).causes[0], "cluster-unreachable", /password/);
    assertNoPassword(run);
    const findLoginFailures = () =>
      Deno.readTextFileSync(broker.logFile).match(/Failed authentication/g);
    await waitUntil("the broker logs the failure", findLoginFailures);
    equal(findLoginFailures().length, 1);
  });

  const file = join(directory, "password");
  Deno.writeTextFileSync(file, PASSWORD);
  const loginAs = (username, mechanism = "plain") => login(mechanism, username, { file });
  const inspect = (registry, settings = {}) =>
    kafka.existing.inspect(serverSchema.parse(settings), createClusterContext(kafka, registry));

  await t.step("inspect names the cause of each error, and writes nothing", async () => {
    await inspect(loginAs("tester", "scram-sha-256"));
    const untrustedAuthority = createAuthority(directory, "untrusted");
    for (
      const [registry, expected, settings] of [
        [loginAs("no-delete"), /: Delete\./],
        [loginAs("no-create"), /: Create\./],
        [loginAs("no-access"), /: Create, Read, Write, Delete\./],
        [
          { ...loginAs("tester"), tls: { ca: untrustedAuthority.ca } },
          /not trusted/,
        ],
        [{ ...loginAs("tester"), tls: true }, /not trusted/],
        [{ ...loginAs("tester"), ...connectTo(ports.sasl, "localhost") }, /for another name/],
        [{ ...loginAs("tester"), tls: { ...tls, serverName: "other.test" } }, /for another name/],
        [{ ...loginAs("tester"), tls: undefined }, /speaks TLS on this port/],
        [{ ...loginAs("tester"), credentials: undefined }, /Add "credentials"/],
        [
          { ...loginAs("tester"), ...connectTo(ports.plain), tls: undefined },
          /Remove "credentials"/,
        ],
        [{ ...connectTo(ports.plain), tls }, /does not speak TLS/],
        [{ ...connectTo(ports.mutual), tls }, /tls\.cert|client certificate/],
        [connectTo(ports.closed), /refuses connections/],
        [connectTo(ports.remote), /--allow-host 127\.1/],
        [connectTo(ports.plain), /\b1 replica\b/, { config: { "min.insync.replicas": 2 } }],
        [connectTo(ports.plain), /dirty\.ratio/, {
          config: { "log.cleaner.min.cleanable.ratio": 2 },
        }],
      ]
    ) await rejects(inspect(registry, settings), expected);
    await rejects(inspect(connectTo(ports.remote)), InputError);
    const unreadable = { ...connectTo(ports.closed), tls: { ca: join(directory, "missing.pem") } };
    throws(() => inspect(unreadable), /missing\.pem/);
    deepEqual(await readBrokerContents(broker), before);
  });

  await t.step(
    "an unreachable broker in connect does not prevent deleting a topic",
    async () => {
      const registry = { connect: [ports.closed, ports.plain].map((port) => `127.0.0.1:${port}`) };
      const context = createClusterContext(kafka, registry);
      const topic = context.namespace;
      await admin.createTopics({ topics: [{ topic }], waitForLeaders: false });
      const summary = await kafka.existing.deleteNamespace(context);
      deepEqual(await readBrokerContents(broker), before);
      const repeatedSummary = await kafka.existing.deleteNamespace(context);
      ok(summary.includes(topic) && repeatedSummary.includes(topic));
      notEqual(repeatedSummary, summary);
      deepEqual(await readBrokerContents(broker), before);
    },
  );

  await t.step("inspect reports a connection limit per IP address", async () => {
    const configEntries = [{ name: "max.connections.per.ip", value: "12" }];
    await admin.alterConfigs({ resources: [{ type: BROKER_RESOURCE, name: "1", configEntries }] });
    let error;
    const isRejected = () =>
      inspect(loginAs("tester"), { centres: 4 }).then(() => false, (e) => error = e);
    await waitUntil("the limit is in effect", isRejected);
    match(error.message, /\d+ connections .*max\.connections\.per\.ip.*\b14\b/);
  });
});

Deno.test("a broker-only setting is rejected on an existing cluster", () => {
  const createScenarioYaml = (config) =>
    `registry: { type: kafka, connect: ["127.0.0.1:9092"], config: { ${config} } }`;
  assertRejected(
    createScenarioYaml("num.io.threads: 2"),
    /num\.io\.threads/,
  );
  // The saved file has every default, and `clean` must be able to read it.
  const saved = formatScenarioYaml(
    loadTestPlan(createScenarioYaml("min.insync.replicas: 2")).scenario,
  );
  equal(loadTestPlan(saved).scenario.registry.config["min.insync.replicas"], 2);
});
