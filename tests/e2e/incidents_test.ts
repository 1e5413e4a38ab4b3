import { ok } from "node:assert/strict";
import { parse } from "yaml";
import { listScenarios } from "../../src/scenario/catalog.ts";
import { defineIncidentTests } from "../support/shipped.ts";

Deno.test("every shipped control names its failing gates, and every incident has one", () => {
  const scenarios = listScenarios();
  ok(scenarios.some(({ name }) => name.startsWith("incidents/")));
  for (const { name, file } of scenarios) {
    const scenario = parse(Deno.readTextFileSync(file));
    const { variants = {} } = scenario;
    for (const { expect } of [scenario, ...Object.values(variants)]) {
      ok(expect === undefined || expect.fail?.length > 0, name);
    }
    if (name.startsWith("incidents/")) ok(variants.broken.expect && !variants.fixed.expect, name);
  }
});

// The incidents of ZooKeeper and Eureka have their own files, which run in parallel with this one.
await defineIncidentTests((type) => type !== "zookeeper" && type !== "eureka");
