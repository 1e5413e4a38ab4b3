import assert from "node:assert/strict";
import { range, sum } from "../../common/collections.ts";
import {
  buildTimelineHistory,
  createAdd,
  createDown,
  createFleet,
  createRecord,
  createRemove,
  createUp,
  explainHistory,
} from "../history_testing.ts";

const STEPS = [{ do: "expire", at: 1000 }, { do: "partition", at: 6000, until: null }];
const explainRecords = (...records) =>
  explainHistory(buildTimelineHistory(records, { header: { steps: STEPS } }));
const listFindings = (...records) => explainRecords(records).report.findings;

const EXPIRY = [
  createFleet(1, 2),
  createRecord(1000, "act", { step: 0, op: "expire", clients: [1] }),
  createRecord(1050, "session-lost", { client: 1, ordered: true }),
  [createRemove(2000, 1, 1), createRemove(2500, 2, 1)],
  createRecord(6000, "act", { step: 1, op: "impose", clients: [101] }),
];

Deno.test("a lost provider and its consequences are one finding, with a step and a trace", () => {
  const { report: { findings }, worst, bands, curves } = explainRecords(EXPIRY);
  const [{ observations, ...finding }, ...others] = findings;
  assert.deepEqual(others, []);
  assert.deepEqual(observations.map(({ code }) => code), [
    "provider-lost",
    "view-empty",
    "dropout",
    "calls-no-endpoint",
  ]);
  assert.deepEqual(finding, {
    weight: "problem",
    text: "1 live provider of group base dropped out of every view and never returned, " +
      "starting at 2 s, after step 0 (expire) at 1 s. Related: " +
      "2 consumers of group web ended with no live provider of a service that had one; " +
      "155 calls by 2 consumers of group web failed with no endpoint to call, from 2.09 s to 9.99 s.",
    at: 2000,
    step: 0,
  });
  assert.deepEqual(bands, [{ step: 0, from: 1000, to: 1000 }, { step: 1, from: 6000, to: 10_000 }]);
  assert.deepEqual(Object.keys(curves), ["dropout", "staleness"]);
  assert.deepEqual(curves.dropout.at(-1), { share: 1, ms: 8000 });
  assert.deepEqual(worst.map(({ alike, never }) => [alike, never]), [[1, true]]);
  assert.deepEqual(worst[0].events.filter(({ at }) => at > 0).map((e) => `${e.at} ${e.text}`), [
    "1000 Step 0 (expire) expired the provider's session.",
    "1050 The provider detected that its session had expired.",
    "2000 The consumer dropped the provider, which was up.",
    "6000 Step 1 (partition) was applied to the consumer's links.",
    "10000 The run ended: the provider is up, and missing from the consumer's view.",
  ]);
});

const createHold = (t, turn) =>
  createRecord(t, "lock-take", { lock: "x", turn, contender: turn, group: "g" });
const createAccess = (t, type, turn) =>
  createRecord(t, type, { lock: "x", turn, value: 1, accepted: true });

const createLag = (ms) => createRecord(500, "lag", { source: "worker-1", ms: [ms] });

/** A pattern for the rendered text, then the records that must give it. */
const FINDING_CASES = [
  [/^No consumer ever discovered 1 live provider of group base/, createUp(1000, 3)],
  [/^Discovery latency reached 2.5 s .* 1 provider/, createUp(1000, 4), createAdd(3500, 1, 4)],
  [/failed on dead endpoints, from 1/, createDown(1000, 1), createDown(1000, 2)],
  [
    /^1 client of group web lost 2 sessions .* from 1 s to 3 s/,
    [1000, 3000].map((t) => createRecord(t, "session-lost", { client: 101, ordered: false })),
  ],
  [
    /^s \(code 1\) crashed unexpectedly, at 2 s/,
    createRecord(2000, "server-died", { server: "s", exit: "code 1", log: [] }),
  ],
  [
    /^The last of 2 elections made b/,
    ["a", "b"].map((server) => createRecord(500, "election", { server })),
  ],
  [
    /unavailable for writes for 750 ms, from 2 s/,
    createRecord(2000, "unavailable"),
    createRecord(2750, "available"),
  ],
  [/^1 pair of lock holds overlapped/, createHold(100, 1), createHold(200, 2)],
  [
    /^Locks allowed 1 lost update .* Related: 1 pair/,
    [1, 2].map((turn) => [
      createHold(turn, turn),
      createAccess(100, "lock-read", turn),
      createAccess(200, "lock-write", turn),
    ]),
  ],
  [
    /^1 consumer of group web never received the latest published value/,
    createRecord(-1, "watch", { consumer: 101, group: "web", key: "k", revision: 0 }),
    createRecord(500, "publish", { key: "k", revision: 1 }),
  ],
  [/lag reached 200 ms, which any latency may include/, createLag(200)],
  [/lag reached 900 ms, which makes all latencies unreliable/, createLag(900)],
  [
    /retried 7 connection attempts/,
    createRecord(500, "generator", { clients: 3, connectRetries: 7 }),
  ],
  [
    /^The run is invalid\. Interrupted\.$/,
    createRecord(500, "invalid", { reason: "Interrupted." }),
  ],
];

Deno.test("each kind of observation is rendered, and a run without faults has no finding", () => {
  assert.deepEqual(listFindings(createFleet(2)), []);
  for (const [pattern, ...records] of FINDING_CASES) {
    const texts = listFindings(createFleet(2), records).map(({ text }) => text);
    assert.ok(texts.some((text) => pattern.test(text)), `${pattern} is not in ${texts.join("\n")}`);
  }
  const limits = range(3).map((index) =>
    createRecord(500, "connection-limit", { server: "s", setting: `limit${index}` })
  );
  const allRecords = FINDING_CASES.map(([, ...records]) => records);
  assert.equal(listFindings(createFleet(2), allRecords, limits).length, 12);
});

Deno.test("a run that ended in warm-up has its cause as a finding, and empty series", () => {
  const [header] = buildTimelineHistory([]);
  const { report, series } = explainHistory([
    header,
    createRecord(5, "invalid", { reason: "No server." }),
  ]);
  assert.partialDeepStrictEqual(report.findings[0].observations, [{ reason: "No server." }]);
  assert.deepEqual(series.at, []);
});

Deno.test("in a large fleet, a row of the heat map shows the maximum of several consumers", () => {
  const { heat: { rows } } = explainRecords(
    createFleet(1, 500),
    createRemove(1000, 77, 1),
    createAdd(4000, 77, 1),
  );
  assert.ok(rows.length <= 48);
  assert.equal(sum(rows.map(({ consumers }) => consumers)), 500);
  const maxima = rows.map(({ label, oldestMs }) => [label, Math.max(...oldestMs)]);
  assert.deepEqual(maxima.filter(([, ms]) => ms > 0), [["16 consumers, 165 to 180", 3000]]);
});

Deno.test("calls, lag and a server's readings fall in the buckets of their time", () => {
  const readings = range(3).map((second) =>
    createRecord(1000 * second, "server", {
      server: "s",
      role: second < 2 ? "leader" : "follower",
      counters: { cpuSeconds: second ** 2 / 4, memoryBytes: second, outstanding: 2 * second },
    })
  );
  const { series } = explainRecords(
    EXPIRY,
    readings,
    createRecord(2000, "lag", { source: "w", ms: [3, 9, 4] }),
  );
  const index = series.at.indexOf(2000);
  const columns = [...Object.values(series.servers.s), series.lagMs];
  assert.deepEqual(columns.map((column) => column[index]), ["follower", 0.75, 2, 4, 9]);
  assert.deepEqual(columns.map((column) => column[index + 1]), Array(5).fill(null));
  assert.equal(sum(series.failedCalls.slice(0, index)), 0);
  assert.equal(sum(series.failedCalls.slice(index, series.at.indexOf(3000))), 15);
});
