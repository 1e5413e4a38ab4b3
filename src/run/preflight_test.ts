import { deepEqual, equal, match } from "node:assert/strict";
import { createTimeline, loadTestPlan } from "../scenario/scenario_testing.ts";
import { computePeakClients, computePeakConnections, findResourceProblems } from "./preflight.ts";

const GB = 1024 ** 3;
const HIGH_LIMITS = { openFiles: 20_000, ports: 28_232, memoryBytes: 24 * GB };

function createFleetPlan(count, steps = [], ...set) {
  const text = `registry: { type: zookeeper }\nproviders: { app: { count: ${count} } }\n`;
  return loadTestPlan(text + (steps.length > 0 ? createTimeline(...steps) : ""), ...set);
}

function getOnlyProblem(plan, limits) {
  const problems = findResourceProblems(plan, { ...HIGH_LIMITS, ...limits });
  equal(problems.length, 1, problems.join("\n"));
  return problems[0];
}

Deno.test("20,000 sessions on three servers are accepted, also when one server fails", () => {
  const plan = createFleetPlan(20_000, ["at: 1s, do: crash, who: leader"], "registry.heap=1GB");
  deepEqual(findResourceProblems(plan, { ...HIGH_LIMITS, memoryBytes: 2 * GB }), []);
  match(
    getOnlyProblem(createFleetPlan(20_000, [], "registry.servers=1")),
    /busiest server needs at least 20,030 open files.* 20,000. Run "ulimit -n 65536"/,
  );
});

Deno.test("a server's connections include the clients that fail over to it", () => {
  const getPeakConnections = (steps, ...set) =>
    computePeakConnections(createFleetPlan(600, steps, ...set));
  equal(getPeakConnections([]), 200);
  equal(getPeakConnections([], "providers.app.servers=server-2"), 600);
  equal(getPeakConnections(["at: 1s, do: partition, who: leader, for: 1s"]), 300);
  equal(getPeakConnections(["at: 1s, do: delay, who: leader, by: 10ms"]), 200);
  // Without a quorum, the last server keeps no connections.
  const doubleCrash = ["at: 1s, do: crash, who: [server-1, server-2]"];
  equal(getPeakConnections(doubleCrash), 300);
  equal(getPeakConnections(doubleCrash, "registry.type=eureka"), 600);
  const sequentialCrashes = [
    "at: 0s, do: crash, who: server-1",
    "at: 9s, do: crash, who: server-2",
  ];
  const healedCrashes = sequentialCrashes.map((step) => `${step}, for: 1s`);
  equal(getPeakConnections(healedCrashes, "registry.servers=5"), 150);
  equal(getPeakConnections(sequentialCrashes, "registry.servers=5"), 200);
});

Deno.test("clients that never run concurrently are not summed", () => {
  const steps = ["at: 1s, do: stop, who: app", "at: 2s, do: start, who: next"];
  const plan = createFleetPlan(100, steps, "providers.next={ count: 150, autostart: false }");
  equal(computePeakClients(plan), 150);
});

Deno.test("workers can exceed the open file limit only if their number is set", () => {
  deepEqual(findResourceProblems(createFleetPlan(900), { ...HIGH_LIMITS, openFiles: 400 }), []);
  match(
    getOnlyProblem(createFleetPlan(900, [], "workers=2"), { openFiles: 400 }),
    /each worker needs at least 480/,
  );
});

Deno.test("the proxy of real clients holds both sides of each connection", () => {
  const plan = createFleetPlan(100, [], "client={ adapter: curator }");
  match(getOnlyProblem(plan, { openFiles: 400 }), /proxy of the real clients needs at least 530/);
});

Deno.test("with an existing cluster the port limit applies, and the servers' file limit does not", () => {
  const plan = createFleetPlan(900);
  const limits = { ports: 400, openFiles: 400 };
  deepEqual(findResourceProblems(plan, { ...HIGH_LIMITS, ports: 10 }), []);
  const createExistingClusterPlan = (count) => {
    const { scenario } = plan;
    const registry = { ...scenario.registry, connect: ["a:1", "b:1", "c:1"] };
    return { ...createFleetPlan(count), scenario: { ...scenario, registry } };
  };
  deepEqual(
    findResourceProblems(createExistingClusterPlan(1200), { ...HIGH_LIMITS, ...limits }),
    [],
  );
  match(
    getOnlyProblem(createExistingClusterPlan(1500), limits),
    /500 connections to one server .* there are 400.*sysctl/,
  );
});

Deno.test("required memory counts clients, and payloads up to the heap size", () => {
  const limits = { memoryBytes: GB / 2 };
  match(
    getOnlyProblem(createFleetPlan(15_000), { memoryBytes: GB / 4 }),
    /15,000 clients and 3 servers need at least 323 MB/,
  );
  const createPaddedPlan = (heap) =>
    createFleetPlan(1000, [], "providers.app.payload=500kB", `registry.heap=${heap}`);
  match(
    getOnlyProblem(createPaddedPlan("1GB"), limits),
    /1,720 MB of memory, but there are 512 MB.*--memory 4g/,
  );
  deepEqual(findResourceProblems(createPaddedPlan("64MB"), { ...HIGH_LIMITS, ...limits }), []);
});

Deno.test("a shard counts only its own clients, and containers have their own limits", () => {
  const lowLimits = { ...HIGH_LIMITS, openFiles: 1100, memoryBytes: GB / 4 };
  const plan = createFleetPlan(6000, [], "workers=2");
  equal(findResourceProblems(plan, lowLimits).length, 3);
  deepEqual(
    findResourceProblems(plan, lowLimits, { runner: "docker", sharding: { count: 3 } }),
    [],
  );
});
