import { deepEqual, equal, ok } from "node:assert/strict";
import { assertCause } from "../support/assertions.ts";
import { CliProcess } from "../support/cli.ts";

const SCENARIO = {
  registry: { type: "zookeeper", servers: 1 },
  client: { sessionTimeout: "2s", maxBackoff: "200ms" },
  workers: 2,
  contenders: {
    busy: { count: 6, lock: "busy", hold: "20ms" },
    crasher: { count: 1, lock: "crashed", hold: "1h" },
    successors: { count: 2, lock: "crashed", autostart: false },
    expired: { count: 1, lock: "expired", hold: "3s" },
    competitors: { count: 2, lock: "expired", autostart: false },
    stopper: { count: 1, lock: "stopped", hold: "2s" },
    isolated: { count: 1, lock: "partitioned", hold: "1s" },
    slow: { count: 1, lock: "slow", hold: "9s" },
    paused: { count: 1, lock: "paused", hold: "1h" },
  },
  timeline: [
    { at: "900ms", do: "partition", who: "isolated" },
    { at: "1s", do: "start", who: ["successors", "competitors"] },
    { at: "1s", do: "crash", who: "crasher" },
    { at: "1s", do: "stop", who: "stopper" },
    { at: "1s", do: "pause", who: "paused" },
    { at: "1s", do: "expire", who: "expired" },
    { at: "1s", do: "reset", who: "busy", repeat: { every: "300ms", times: 4 } },
    { at: "2500ms", do: "restart", who: "busy", downtime: "0s" },
    { at: "3s", do: "pause", who: "busy", count: 3, for: "200ms" },
    { at: "5s", do: "stop", who: "busy" },
  ],
  gates: ["lock.lostUpdates == 0"],
};

Deno.test("contenders under client steps", async (t) => {
  await using run = CliProcess.startScenario(SCENARIO);
  const { measures: { lock }, causes } = await run.waitForExit(1);
  const history = await run.readHistory();
  const begin = history.find(({ type }) => type === "begin").t;
  const filterLockRecords = (name, ...types) =>
    history.filter(({ lock, type }) => lock === name && types.includes(type.slice("lock-".length)))
      .map((record) => ({ ...record, t: record.t - begin }));

  await t.step("resets, restarts and short pauses lose no update", () => {
    const writes = filterLockRecords("busy", "write");
    deepEqual(writes.map(({ value }) => value), writes.map((_, i) => i + 1));
    ok(writes.at(-1).t > 4000);
  });

  await t.step("a crashed holder's hold ends at the crash, and others wait for its session", () => {
    const [release] = filterLockRecords("crashed", "release");
    ok(release.cause === "crash" && release.t >= 1000 && release.t < 2000);
    const [write] = filterLockRecords("crashed", "write");
    ok(write.turn !== release.turn && write.t > 2000);
  });

  await t.step("a holder whose session expired completes its hold, and updates are lost", () => {
    deepEqual([lock.firstOverlap.lock, lock.firstLostUpdate.lock], ["expired", "expired"]);
    const writes = filterLockRecords("expired", "write");
    equal(lock.lostUpdates, writes.length - writes.at(-1).value);
    assertCause(causes[0], "gate-failed", "lock.lostUpdates == 0", /contender \d/);
  });

  await t.step("a holder completes its hold after a stop, and after the timeline", () => {
    deepEqual(filterLockRecords("stopped", "write").map(({ t }) => t >= 2000), [true]);
    deepEqual(filterLockRecords("slow", "write").map(({ t }) => t >= 9000), [true]);
  });

  await t.step("a holder that never resumes never writes, and the run ends", () => {
    deepEqual(filterLockRecords("paused", "take", "write", "release").map(({ type }) => type), [
      "lock-take",
    ]);
  });

  await t.step("a partitioned contender that cannot release counts as waiting", () => {
    const [wait, withdrawal] = filterLockRecords("partitioned", "wait", "withdraw").slice(-2);
    ok(withdrawal.cause === "end" && withdrawal.t - wait.t > 2000);
    equal(lock.wait.never, 0);
  });
});
