import assert from "node:assert/strict";
import { loadTestPlan } from "../scenario/scenario_testing.ts";

function planMembers(services: string, providers: string, consumers = "count: 1") {
  return loadTestPlan(`
registry: { type: zookeeper }
services: ${services}
providers: { base: { ${providers} } }
consumers: { web: { ${consumers} } }
`).schedule.members;
}

function countByName(names: string[]): Record<string, number> {
  return Object.fromEntries([...Map.groupBy(names, String)].map(([n, all]) => [n, all.length]));
}

Deno.test("a group is distributed round-robin across the services", () => {
  const members = planMembers("[a, b, c]", "count: 4", "count: 2, subscriptions: 2");
  assert.deepEqual(members.map(({ service, watches }) => service ?? watches.join("")), [
    ..."abca",
    "ab",
    "ca",
  ]);
});

Deno.test("a group that lists its services uses only those", () => {
  const members = planMembers("[a, b, c]", "count: 3, services: [c, b]", "count: 2, services: b");
  assert.equal(members.map(({ service, watches }) => service ?? watches).join(""), "cbcbb");
});

Deno.test("with zipf sizes the n-th service has 1/n of the first one's providers", () => {
  const members = planMembers("{ names: [a, b, c, d], sizes: zipf }", "count: 250");
  assert.deepEqual(countByName(members.flatMap(({ service }) => service ?? [])), {
    a: 120,
    b: 60,
    c: 40,
    d: 30,
  });
});

Deno.test("by-size popularity watches services in proportion to their size", () => {
  const services = "{ names: [a, b, c, d], sizes: zipf, popularity: by-size }";
  const watched = countByName(
    planMembers(services, "count: 25", "count: 5000").flatMap((m) => m.watches),
  );
  for (const [name, expected] of Object.entries({ a: 2400, b: 1200, c: 800, d: 600 })) {
    assert.ok(Math.abs(watched[name] - expected) < 120, `${name}: ${watched[name]}`);
  }
});

Deno.test("by-size popularity selects an empty service only when no other is left", () => {
  const watches = (subscriptionCount: number) =>
    new Set(
      planMembers(
        "{ names: [a, b, c, d], popularity: by-size }",
        "count: 2, services: [a, c]",
        `count: 50, subscriptions: ${subscriptionCount}`,
      ).slice(2).map(({ watches }) => watches.toSorted().join("")),
    );
  assert.deepEqual(watches(2), new Set(["ac"]));
  assert.deepEqual(watches(4), new Set(["abcd"]));
});
