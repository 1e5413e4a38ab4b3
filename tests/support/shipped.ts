import { deepEqual, equal, match, ok } from "node:assert/strict";
import { listScenarios } from "../../src/scenario/catalog.ts";
import { loadPlans } from "../../src/scenario/load.ts";
import { SourceFile } from "../../src/validation/source.ts";
import { assertCause } from "./assertions.ts";
import { CliProcess, MAX_LAG } from "./cli.ts";

const DELAY_MS = 100;

/** Assertions in addition to each scenario's own gates, by scenario name. */
const SCENARIO_ASSERTIONS = {
  hello(run) {
    const { versions } = run.readReport().origin;
    deepEqual(Object.keys(versions), ["rollcall", "deno", "zookeeper", "java"]);
    ok(parseInt(versions.java) >= 25);
  },

  "which-registry"(run) {
    const { versions } = run.readReport().origin;
    deepEqual(Object.keys(versions), ["rollcall", "deno", "etcd"]);
    match(versions.etcd, /^3\.\d+\.\d+$/);
  },

  "cp-vs-ap"(run) {
    // The group newcomers has no view from 24 s until the heal at 30 s, at 200 calls per second.
    ok(run.readReport().consumers.newcomers.calls.failed > 1000);
  },

  "registry-as-lock"(run) {
    const { measures: { lock }, gates, causes } = run.readReport("zookeeper-paused");
    deepEqual(gates.slice(0, 3).map(({ verdict }) => verdict), ["fail", "fail", "pass"]);
    deepEqual(lock.firstOverlap.holds.map(({ group }) => group), ["sleeper", "workers"]);
    equal(lock.overlaps, lock.holds - 1);
    const [{ from, to }] = lock.firstOverlap.holds;
    deepEqual([from, to].map((ms) => Math.floor(ms / 1000)), [0, 5]);
    assertCause(causes[0], "gate-failed", "sleeper", "inventory");
    const eurekaLock = run.readReport("eureka").measures.lock;
    ok(eurekaLock.overlaps > 0 && eurekaLock.lostUpdates > 0);
    match(run.stdout, /holds +overlaps +lost updates/);
  },

  "eureka-lost-update"(run) {
    const { near, far } = run.readReport("lost").consumers;
    deepEqual([near.staleness.never, far.update.never, far.removal.never], [0, 10, 0]);
    ok(far.removal.p50 > 9000);
  },

  "split-zone"(run) {
    const [release, reset, cutsAll] = ["release", "reset", "cuts-all"].map((v) =>
      run.readReport(v)
    );
    const { east, west } = release.consumers;
    deepEqual([east.discovery.count, west.discovery.count], [100, 100]);
    ok(east.discovery.p50 > 4000 && west.discovery.max < 4000);
    equal(west.dropout.count, 200);
    equal(cutsAll.consumers.west.removal.count, 200);
    equal(cutsAll.consumers.east.removal.cancelled, 200);
    ok(reset.measures.convergence > release.measures.convergence);
  },

  "slow-network"(run) {
    const { consumers } = run.readReport();
    const countOneWayTrips = (group) =>
      (consumers[group].discovery.p50 - consumers.near.discovery.p50) / DELAY_MS;
    // The watch event is one trip, and the listing and the read are a round trip each.
    equal(Math.round(countOneWayTrips("far")), 5);
    equal(Math.round(countOneWayTrips("far-recursive")), 3);
  },
};

/** With all variants, these two would need the whole machine for six minutes. */
const SELECTED_VARIANTS = { "cp-vs-ap": "zookeeper", "which-registry": "etcd" };

/** tests/e2e/storm_test.ts runs these exclusively: beside another test they can exceed `maxLag`. */
export const STORM_SCENARIOS = ["storm", "storm-kafka", "storm-eureka"];

const SCENARIOS = listScenarios()
  .filter(({ name }) => !name.startsWith("incidents/") && !STORM_SCENARIOS.includes(name));

// Without this check, renaming a scenario would silently drop its assertions.
deepEqual(
  Object.keys({ ...SCENARIO_ASSERTIONS, ...SELECTED_VARIANTS })
    .filter((key) => !SCENARIOS.some(({ name }) => name === key)),
  [],
  "A key of SCENARIO_ASSERTIONS or SELECTED_VARIANTS is not the name of a tested scenario.",
);

function startShippedScenario(name, args = []) {
  return CliProcess.startScenario(name, ["--set", `maxLag=${MAX_LAG}`, ...args]);
}

async function listRegistryTypes(name, file) {
  const plans = loadPlans(name, await SourceFile.read(file));
  return plans.map(({ scenario }) => scenario.registry.type);
}

/**
 * Defines a test for each shipped scenario whose variants all use ZooKeeper or, if `onlyZooKeeper`
 * is false, for each other one. The two sets are in separate files so that they run in parallel.
 */
export async function defineShippedTests({ onlyZooKeeper }) {
  for (const { name, file } of SCENARIOS) {
    const types = await listRegistryTypes(name, file);
    if (types.every((type) => type === "zookeeper") !== onlyZooKeeper) continue;
    Deno.test(`${name} ends with its expected verdict`, async () => {
      const args = name in SELECTED_VARIANTS ? ["--variant", SELECTED_VARIANTS[name]] : [];
      await using run = startShippedScenario(name, args);
      await run.waitForExit(0);
      SCENARIO_ASSERTIONS[name]?.(run);
    });
  }
}

/** Defines a test for each incident whose first variant uses a registry that `includes` accepts. */
export async function defineIncidentTests(includes) {
  for (const { name, file } of listScenarios()) {
    if (!name.startsWith("incidents/")) continue;
    const [firstType] = await listRegistryTypes(name, file);
    if (!includes(firstType)) continue;
    Deno.test(`${name} fails its expected gates, and its fixed variant passes`, async () => {
      await using run = startShippedScenario(name);
      await run.waitForExit(0);
    });
  }
}
