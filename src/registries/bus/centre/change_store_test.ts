import assert from "node:assert/strict";
import * as fc from "fast-check";
import { centrePresets } from "../settings.ts";
import { compareChanges, createRemoval, formatKey } from "../wire/change.ts";
import { ChangeStore, selectRepairAction } from "./change_store.ts";
import { Lists } from "./lists.ts";

const versionedKey = {
  list: fc.constantFrom("a", "b"),
  name: fc.constantFrom("x", "y"),
  version: fc.integer({ min: 1, max: 3 }),
};
const owner = fc.constantFrom("centre-1", "centre-2");
const change = fc.oneof(
  fc.record(
    { ...versionedKey, owner, lease: fc.constantFrom(0, 6000), payload: fc.constantFrom("p", "q") },
    { noNullPrototype: true },
  ),
  fc.tuple(fc.record(versionedKey), owner, fc.constantFrom("withdrawn", "expired", "evicted")).map((
    args,
  ) => createRemoval(...args)),
);
/** A list of changes, and a permutation of it with duplicates. */
const twoOrders = fc.array(change, { minLength: 1, maxLength: 20 }).chain((changes) =>
  fc.subarray(changes).chain((repeats) => {
    const all = [...changes, ...repeats];
    return fc.tuple(fc.constant(changes), fc.shuffledSubarray(all, { minLength: all.length }));
  })
);

/** A centre's stored changes, and a consumer's cache after one push per change. */
function computeState(changes, applies) {
  const [store, lists, cached] = [new ChangeStore(applies), new Lists("centre"), {}];
  const consumer = {
    watched: new Set(),
    send(line) {
      const { list, set, remove } = JSON.parse(line);
      for (const [name, payload] of set) cached[list + name] = payload;
      for (const name of remove) delete cached[list + name];
    },
  };
  for (const list of ["a", "b"]) lists.watch(consumer, list);
  for (const change of changes) {
    if (store.apply(formatKey(change), change, 0)) lists.stageChange(change);
    lists.push();
  }
  return {
    stored: Object.fromEntries([...store.entries].map(([key, { change }]) => [key, change])),
    cached,
  };
}

const createOrderProperty = (applies) =>
  fc.property(
    twoOrders,
    ([first, other]) =>
      assert.deepEqual(computeState(other, applies), computeState(first, applies)),
  );

Deno.test("any reordering or duplication of messages leaves a centre in the same state", async () => {
  await fc.assert(createOrderProperty("newer"), { seed: 1, numRuns: 1000 });
});

Deno.test("a centre that ignores versions depends on the order", async () => {
  const run = async () =>
    await fc.assert(createOrderProperty("all"), { seed: 1, endOnFailure: true });
  await assert.rejects(run, /Property failed/);
});

Deno.test("an entry is diverged exactly when compaction would keep another change", async () => {
  const property = fc.property(fc.array(change), (changes) => {
    const store = new ChangeStore("newer");
    for (const change of changes) store.apply(formatKey(change), change, 7);
    for (const [key, { change, divergedSince }] of store.entries) {
      const lastChange = changes.findLast((other) => formatKey(other) === key);
      assert.equal(divergedSince, compareChanges(lastChange, change) === 0 ? undefined : 7);
      assert.ok(
        changes.every((other) => formatKey(other) !== key || other.version <= change.version),
      );
    }
  });
  await fc.assert(property, { seed: 2, numRuns: 500 });
});

Deno.test("a tombstone deletes a removal, but not a newer registration", () => {
  const registration = {
    list: "a",
    name: "x",
    version: 1,
    owner: "centre-1",
    lease: 1,
    payload: "",
  };
  const store = new ChangeStore("newer");
  store.apply("gone", createRemoval(registration, "centre-1", "expired"), 0);
  store.apply("up", registration, 0);
  for (const key of ["gone", "up", "unknown"]) store.applyTombstone(key, 5);
  assert.deepEqual(
    [...store.entries],
    [["up", { change: registration, appliedAt: 0, divergedSince: 5 }]],
  );
});

const NOW = 100_000;

function selectAction(
  {
    change,
    appliedAt = NOW,
    divergedSince,
    leased = true,
    silentSince = NOW,
    attachedAt = 0,
    settings,
  },
) {
  const entry = { change: { owner: "other", lease: 6000, ...change }, appliedAt, divergedSince };
  return selectRepairAction("key", entry, {
    now: NOW,
    id: "self",
    settings: { ...centrePresets.resilient, ...settings },
    isLeased: () => leased,
    getSilentSince: () => silentSince,
    getAttachedSince: (since) => Math.max(since, attachedAt),
  });
}

const OWN = { owner: "self" };
const REMOVAL = { lease: 0, removed: "expired" };
const CASES = {
  "a lease of its own is left alone": [{ change: OWN, silentSince: 0 }, undefined],
  "its own entry without a lease expires": [{ change: OWN, leased: false }, "expiry"],
  "but not right after an outage": [{ change: OWN, leased: false, attachedAt: NOW - 1 }, undefined],
  "its own entry is repaired": [{ change: OWN, divergedSince: NOW }, "republish"],
  "without repair it is not": [
    { change: OWN, divergedSince: 0, settings: { repair: false } },
    undefined,
  ],
  "an unresponsive centre's entry lasts for its lease": [{ silentSince: NOW - 5999 }, undefined],
  "and then expires": [{ silentSince: NOW - 6001 }, "expiry"],
  "unless orphans are kept": [{ silentSince: 0, settings: { orphans: "keep" } }, undefined],
  "another's entry that the bus lacks expires": [{ divergedSince: 0 }, "expiry"],
  "but only one lease after the catch-up": [
    { divergedSince: 0, attachedAt: NOW - 1 },
    undefined,
  ],
  "a value outlives its centre": [{ change: { lease: 0 }, silentSince: 0 }, undefined],
  "any centre repairs a removal": [{ change: REMOVAL, divergedSince: NOW }, "republish"],
  "an old removal gets a tombstone": [{ change: REMOVAL, appliedAt: 0 }, "tombstone"],
};

Deno.test("a centre publishes only the repair that an entry needs", () => {
  for (const [name, [context, expected]] of Object.entries(CASES)) {
    assert.equal(selectAction(context), expected, name);
  }
});
