import assert from "node:assert/strict";
import { stepSchema } from "../faults/mod.ts";
import { SourceFile } from "../validation/source.ts";
import { listScenarios } from "./catalog.ts";
import { loadPlans } from "./load.ts";
import { formatScenarioYaml } from "./scenario.ts";
import { assertRejected, createTimeline, FLEET, loadTestPlan } from "./scenario_testing.ts";
import { createJsonSchema } from "./json_schema.ts";

const EVERYTHING = `
seed: 9
registry: { type: zookeeper, heap: 100MB, config: { forceSync: no, jute.maxbuffer: 4096 } }
services: { names: [no, "2_000", 3.10], sizes: zipf, popularity: by-size }
providers:
  base: { count: 30, payload: 1.5kB, subscriptions: 1, metadata: { version: 1.20, build: 7 } }
  late: { count: 5, autostart: false, services: no, servers: [server-2] }
consumers:
  web: { count: 6, subscriptions: 2, client: { sessionTimeout: 2500ms } }
gates: [discovery.p99 < 3s, { check: removal.max < 8s, from: 1.5s, per: consumer }]
` + createTimeline(
  "at: 0s, do: start, who: late, over: 333ms, for: 1m30s",
  "at: 1s, do: stop, who: base, share: 12.5%, drain: 1s, for: 2s",
  "at: 4s, do: crash, who: [leader, web], for: 1s",
  "at: 6s, do: restart, who: base, batch: 100%, order: start-first, overlap: 2s",
  "at: 10s, do: restart, who: base, count: 3, batch: 1, every: 1s, downtime: 0s",
  "at: 14s, do: restart, who: servers, wipe: true, how: crash, batch: 1",
  "at: 15s, do: update, who: base, weight: 0, metadata: { zone: b }, for: 1s",
  "at: 17s, do: churn, who: base, rate: 100/m, for: 5s",
  "at: 23s, do: pause, who: web, count: 1, for: 1s, repeat: { every: 2s, times: 2 }",
  "at: 27s, do: expire, who: providers",
  "at: 28s, do: evict, who: base, count: 2",
  "at: 29s, do: partition, sides: [[web, server-1], base], cuts: all, heal: reset, for: 1s",
  "at: 30s, do: delay, who: follower, by: 1.5ms, jitter: 1ms, direction: inbound",
  "at: 31s, do: throttle, who: web, rate: 1500B/s, over: 1s",
  "at: 33s, do: reset, who: consumers",
  "at: 34s, do: publish, key: a.b, value: 1.10, payload: 1kB, who: [web, late]",
);

Deno.test("the recorded scenario loads to the same run, for every kind of step", () => {
  const plan = loadTestPlan(EVERYTHING);
  assert.deepEqual(
    // The registries that have a skew test it.
    new Set([...plan.scenario.timeline.map((step) => step.do), "skew"]),
    new Set(stepSchema.options.map(({ shape }) => shape.do.value)),
  );
  assert.deepEqual(loadTestPlan(formatScenarioYaml(plan.scenario)), plan);
});

Deno.test("the recorded scenario has its defaults filled in", () => {
  const { data } = new SourceFile("", formatScenarioYaml(loadTestPlan(FLEET).scenario));
  assert.deepEqual(
    [data.settle, data.registry.servers, data.client.sessionTimeout],
    ["30s", 3, "6s"],
  );
});

Deno.test("every shipped scenario loads, and so does its saved form", async () => {
  const entries = listScenarios();
  assert.ok(entries.some(({ name }) => name === "storm"));
  for (const { name, file } of entries) {
    for (const { scenario, schedule } of loadPlans(name, await SourceFile.read(file))) {
      assert.deepEqual(loadTestPlan(formatScenarioYaml(scenario)).schedule, schedule, name);
    }
  }
});

Deno.test("scenario.schema.json is up to date", async () => {
  const written = await Deno.readTextFile(new URL("../../scenario.schema.json", import.meta.url));
  assert.ok(
    written === `${JSON.stringify(createJsonSchema(), null, 2)}\n`,
    "Run: deno task schema",
  );
});

Deno.test("in the recorded scenario, groups still follow the scenario's client settings", () => {
  const { groups } =
    loadTestPlan(formatScenarioYaml(loadTestPlan(EVERYTHING).scenario), "client.sessionTimeout=9s")
      .scenario;
  assert.deepEqual(groups.map(({ client }) => client.sessionTimeout), [9000, 9000, 2500, 9000]);
});

Deno.test("another preset for a recorded scenario is rejected, not ignored", () => {
  const recorded = formatScenarioYaml(loadTestPlan(FLEET).scenario);
  assertRejected(() => loadTestPlan(recorded, "client.preset=naive"), /cannot take effect/);
  assert.equal(loadTestPlan(recorded, "client={ preset: naive }").scenario.client.layout, "shared");
});
