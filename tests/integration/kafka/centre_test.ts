import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { TestHosts } from "../../../src/client/host_testing.ts";
import { range } from "../../../src/common/collections.ts";
import { pollUntil } from "../../../src/common/time.ts";
import { sendProbeRequest } from "../../../src/network/probe_request.ts";
import { evictEntry } from "../../../src/registries/bus/client/admin_client.ts";
import { MessageDecoder } from "../../../src/registries/bus/client/message_decoder.ts";
import { createKafkaBus } from "../../../src/registries/bus/kafka/kafka_bus.ts";
import { kafka } from "../../../src/registries/bus/kafka/mod.ts";
import { findIgnoredSetting } from "../../../src/registries/bus/kafka/server/config.ts";
import { serverSchema } from "../../../src/registries/bus/kafka/settings.ts";
import { createRemoval, formatKey } from "../../../src/registries/bus/wire/change.ts";
import { formatLine } from "../../../src/registries/bus/wire/protocol.ts";
import { startCluster, waitUntilServing } from "../../support/cluster.ts";

const FORGET_AFTER_MS = 8000;
const PROBE_OPTIONS = { timeoutMs: 60_000 };
const { signal } = new AbortController();
const settings = kafka.settings.applyPreset(
  serverSchema.parse({
    servers: 1,
    centre: { forgetAfter: `${FORGET_AFTER_MS}ms` },
    config: {
      "message.max.bytes": 50_000,
      "log.roll.ms": 300,
      "log.cleaner.backoff.ms": 200,
      "log.cleaner.min.cleanable.ratio": 0.001,
      "log.cleaner.delete.retention.ms": 500,
    },
  }),
  "resilient",
);

async function waitUntil(condition) {
  assert.ok(
    await pollUntil(condition, { intervalMs: 250, timeoutMs: 60_000 }),
    `timed out waiting for ${condition}`,
  );
}

/** Sends requests on a new connection, and resolves with `responseCount` responses. */
async function sendRequests({ definition }, requests, responseCount = requests.length) {
  const splitLines = (bytes) => bytes.toString().split("\n").slice(0, -1);
  const requestBytes = Buffer.from(requests.map(formatLine).join(""));
  const isComplete = (bytes) => splitLines(bytes).length >= responseCount;
  const response = await sendProbeRequest(
    definition.endpoint,
    requestBytes,
    isComplete,
    PROBE_OPTIONS,
  );
  return splitLines(response).map((line) => JSON.parse(line));
}

async function readList(centre, list) {
  const [{ set }] = await sendRequests(centre, [{ op: "watch", list, read: true }]);
  return Object.fromEntries(set);
}

async function readCounters({ probe }) {
  await probe.getStatus();
  return probe.getCounters();
}

async function restart(centre, overrides = {}) {
  await centre.terminate("crash");
  const { files } = centre.definition;
  for (const [path, text] of Object.entries(files)) {
    files[path] = JSON.stringify({
      ...JSON.parse(text),
      settings: { ...settings.centre, ...overrides },
    });
  }
  await centre.start(signal);
  await waitUntilServing(centre);
}

/** Reads the topic from its start up to a marker, after writing `records`. */
async function replay({ definition: { endpoint } }, records = []) {
  const bus = createKafkaBus({
    brokers: [{ advertised: endpoint, connectTo: endpoint }],
    minInSyncReplicas: 1,
    messageMaxBytes: 1024 ** 2,
  }, {
    ...settings.centre,
    busTimeout: 60_000,
  });
  const [abortController, read] = [new AbortController(), []];
  const { promise, resolve, reject } = Promise.withResolvers();
  const marker = { key: " beat test", value: JSON.stringify(["test", Math.random()]) };
  const onRecords = (batch) => {
    read.push(...batch);
    if (batch.some(({ value }) => value === marker.value)) resolve();
  };
  const write = await bus.connect({ onRecords, onError: reject }, abortController.signal);
  await write([...records, marker]);
  await promise;
  abortController.abort();
  return read;
}

// kafkajs leaves timers behind when its sockets are destroyed.
Deno.test(
  "centres on a real broker",
  { sanitizeOps: false, sanitizeResources: false },
  async (t) => {
    await using cluster = await startCluster(kafka, settings);
    const [broker, oldCentre, newCentre] = cluster.servers;

    /** A new version of one entry, a removal of another, and then stale messages about both. */
    async function compactStaleMessages(list) {
      await newCentre.terminate("crash");
      const createRegistration = (name, version) => ({
        list,
        name,
        version,
        owner: "gone",
        lease: 0,
        payload: `v${version}`,
      });
      const createWithdrawal = (name, version) =>
        createRemoval({ list, name, version }, "gone", "withdrawn");
      const changes = [
        createRegistration("kept", 1),
        createRegistration("kept", 2),
        createWithdrawal("dropped", 2),
        createWithdrawal("kept", 1),
        createRegistration("dropped", 1),
      ];
      await replay(
        broker,
        changes.map((change) => ({ key: formatKey(change), value: JSON.stringify(change) })),
      );
      await waitUntil(async () =>
        (await replay(broker)).filter(({ key }) => key.startsWith(list)).length <= 2
      );
    }

    await t.step(
      "a centre started after compaction agrees with one that read every record",
      async () => {
        await compactStaleMessages("repaired");
        await restart(newCentre);
        assert.deepEqual(await readList(oldCentre, "repaired"), { kept: "v2" });
        assert.deepEqual(await readList(newCentre, "repaired"), { kept: "v2" });
      },
    );

    await t.step("without repair, compaction keeps the stale messages", async () => {
      await restart(oldCentre, { repair: false });
      await compactStaleMessages("unrepaired");
      await restart(newCentre, { forgetAfter: 500 });
      assert.deepEqual(await readList(oldCentre, "unrepaired"), { kept: "v2" });
      assert.deepEqual(await readList(newCentre, "unrepaired"), { dropped: "v1" });
    });

    await t.step("renewals stay off the bus, and an idle client's lease expires", async () => {
      const renew = { op: "renew", lease: 1500 };
      const register = {
        op: "register",
        list: "leased",
        name: "a",
        version: 1,
        payload: "",
        permanent: false,
      };
      await sendRequests(oldCentre, [renew, register, ...range(500).map(() => renew)]);
      await waitUntil(async () => "a" in await readList(newCentre, "leased"));
      assert.ok((await readCounters(oldCentre)).published < 250);
      await waitUntil(async () => !("a" in await readList(newCentre, "leased")));
    });

    await t.step("an evict whose reply was lost succeeds, and a second one does not", async () => {
      const entry = { list: "evicted", name: "a" };
      await sendRequests(oldCentre, [{
        op: "register",
        ...entry,
        version: 1,
        payload: "",
        permanent: true,
      }]);
      const { endpoint } = oldCentre.definition;
      const proxy = createServer((client) => {
        const upstream = createConnection(endpoint.port, endpoint.host);
        client.pipe(upstream);
        upstream.on(
          "data",
          (bytes) => bytes.includes("evicted") ? client.destroy() : client.write(bytes),
        );
        client.on("error", () => {}).on("close", () => upstream.destroy());
      }).listen(0, endpoint.host);
      await once(proxy, "listening");
      await using _proxy = proxy;
      await using hosts = new TestHosts([{ ...endpoint, port: proxy.address().port }, endpoint]);
      const evictThrough = (servers) =>
        evictEntry(
          entry,
          { servers, adminHost: hosts.add().host },
          new MessageDecoder(() => undefined),
        );
      await evictThrough([0, 1]);
      await assert.rejects(evictThrough([1]), /not registered/);
    });

    await t.step("the topic does not grow under churn", async () => {
      const [ROUNDS, ENTRIES_PER_ROUND] = [5, 1000];
      const before = (await readCounters(newCentre)).received;
      for (const round of range(ROUNDS)) {
        const entryKeys = range(ENTRIES_PER_ROUND).map((i) => ({
          list: "churn",
          name: `${round}.${i}`,
        }));
        await sendRequests(
          oldCentre,
          entryKeys.map((entryKey) => ({
            op: "register",
            ...entryKey,
            version: 1,
            payload: "",
            permanent: false,
          })),
        );
        await sendRequests(
          oldCentre,
          entryKeys.map((entryKey) => ({ op: "withdraw", ...entryKey, version: 2 })),
        );
      }
      await waitUntil(async () => (await replay(broker)).length < 50);
      const { received, removals } = await readCounters(newCentre);
      assert.ok(
        received - before >= 3 * ROUNDS * ENTRIES_PER_ROUND,
        "each was registered, removed and tombstoned",
      );
      assert.equal(removals, 0);
    });

    await t.step("an unknown broker setting is found in the log", () => {
      const log = Deno.readTextFileSync(broker.logFile);
      assert.match(
        findIgnoredSetting(["log.dirs", "log.retention.msec"], log),
        /msec .* "log.retention.ms"/,
      );
    });

    await t.step(
      "a malformed or oversized request closes only its own connection",
      async () => {
        const { attachments } = await readCounters(oldCentre);
        const request = { op: "register", list: "large", name: "a", version: 1, permanent: true };
        assert.deepEqual(
          await sendRequests(oldCentre, [{ ...request, payload: "x".repeat(50_000) }]),
          [],
        );
        assert.equal(
          (await sendRequests(oldCentre, [{ ...request, payload: "x".repeat(44_000) }]))[0].op,
          "stored",
        );
        assert.equal((await readCounters(oldCentre)).attachments, attachments);
        const response = await sendProbeRequest(
          oldCentre.definition.endpoint,
          Buffer.from("GET / HTTP/1.1\r\n\r\n"),
          undefined,
          PROBE_OPTIONS,
        );
        assert.equal(response.length, 0);
        await waitUntilServing(oldCentre);
      },
    );

    await t.step(
      "without the bus, a centre serves its last lists, and a new one serves none",
      async () => {
        await Promise.all([broker.terminate("crash"), newCentre.terminate("crash")]);
        await newCentre.start(signal);
        await waitUntil(async () => (await oldCentre.probe.getStatus()).role === "cut off");
        assert.deepEqual(await readList(oldCentre, "repaired"), { kept: "v2" });
        assert.deepEqual(
          await sendRequests(newCentre, [{ op: "watch", list: "repaired", read: true }]),
          [],
        );
      },
    );
  },
);
