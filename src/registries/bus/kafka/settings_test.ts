import assert from "node:assert/strict";
import { formatScenarioYaml } from "../../../scenario/scenario.ts";
import {
  assertRejected,
  createTimeline,
  FLEET,
  loadTestPlan,
} from "../../../scenario/scenario_testing.ts";

const KAFKA = FLEET.replace("zookeeper", "kafka");

Deno.test("the preset supplies the centre settings that the scenario omits", () => {
  const { centre } =
    loadTestPlan(KAFKA, "client.preset=naive", "registry.centre.repair=true").scenario
      .registry;
  assert.deepEqual([centre.acks, centre.repair], ["leader", true]);
  assert.equal(loadTestPlan(KAFKA).scenario.registry.centre.acks, "all");
});

Deno.test("the horizon is the longest chain of timers", () => {
  const getHorizonMs = (...set) => loadTestPlan(KAFKA, ...set).scenario.horizonMs;
  assert.deepEqual(
    [
      getHorizonMs(),
      getHorizonMs("client.refreshEvery=30s"),
      getHorizonMs("client.timeout=10s"),
      getHorizonMs("registry.centre.pushEvery=25s"),
    ],
    [8070, 33_070, 13_070, 33_020],
  );
});

Deno.test("servers are the brokers, and clients connect only to centres", () => {
  const { scenario, schedule } = loadTestPlan(
    KAFKA +
      createTimeline(
        "at: 0s, do: pause, who: servers",
        "at: 0s, do: pause, who: [centres, leader, centre-1]",
      ),
    "consumers.web.servers=centre-2",
  );
  assert.deepEqual(scenario.groups.map(({ servers }) => servers), [[3, 4], [4]]);
  assert.equal(schedule.timeline[0].selection.size, 3);
  assertRejected(
    () => loadTestPlan(KAFKA, "consumers.web.servers=server-1"),
    /"server-1", which is not a centre/,
  );
  assertRejected(
    KAFKA + createTimeline("at: 0s, do: crash, who: centre-3"),
    /"centre-3", which is not/,
  );
  assertRejected(
    KAFKA + createTimeline("at: 0s, do: partition, sides: [centres, centre-1]"),
    /has "centres" before/,
  );
});

Deno.test("reserved, misspelt and unsatisfiable broker settings are rejected", () => {
  const assertSettingRefused = (setting, reason) =>
    assertRejected(() => loadTestPlan(KAFKA, `registry.config.${setting}`), reason);
  assertSettingRefused("advertised.listeners=x", /is set by Rollcall/);
  assertSettingRefused("listeners=x", /is set by Rollcall/);
  assertSettingRefused("log.dirs=/", /is set by Rollcall/);
  assertSettingRefused("min.insync.replica=2", /Did you mean "min.insync.replicas"/);
  assertSettingRefused("tickTime=500", /not the name of a Kafka setting/);
  assertSettingRefused("min.insync.replicas=4", /more than there are brokers/);
  loadTestPlan(
    KAFKA,
    "registry.config.log.roll.hours=1",
    "registry.config.log.cleaner.threads=2",
  );
});

Deno.test("timers that could never work are rejected", () => {
  assertRejected(
    () => loadTestPlan(KAFKA, "registry.centre.linger=2s"),
    /over half of busTimeout/,
  );
  assertRejected(() => loadTestPlan(KAFKA, "client.refreshEvery=0s"), /write never/);
});

Deno.test("the recorded scenario loads to the same run, and keeps its preset", () => {
  const plan = loadTestPlan(
    `
registry: { type: kafka, centre: { acks: leader }, config: { log.roll.ms: 500 } }
client: { preset: naive, refreshEvery: 1.5s }
providers: { base: { count: 3, servers: centre-2, client: { refreshEvery: never } } }
` + createTimeline("at: 0s, do: skew, who: base, by: -1m30s, for: 1s"),
  );
  const recorded = formatScenarioYaml(plan.scenario);
  assert.deepEqual(loadTestPlan(recorded), plan);
  assertRejected(
    () => loadTestPlan(recorded, "client={ preset: resilient }"),
    /cannot take effect/,
  );
});

Deno.test("real clients are rejected", () => {
  assertRejected(
    () => loadTestPlan(KAFKA, "client.command=[mine]"),
    /kafka has only simulated ones/,
  );
});
