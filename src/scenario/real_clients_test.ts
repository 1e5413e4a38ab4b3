import { deepEqual, equal } from "node:assert/strict";
import { resolve } from "node:path";
import { allocateProcesses } from "../model/process_plan.ts";
import { SourceFile } from "../validation/source.ts";
import { loadPlans } from "./load.ts";
import { parseAssignment } from "./overrides.ts";
import { applyHorizon, formatScenarioYaml } from "./scenario.ts";
import { assertRejected, createTimeline, FLEET, loadTestPlan } from "./scenario_testing.ts";

const CURATOR = "providers.base.client={ adapter: curator }";
const ON_NODE = "providers.base.client={ adapter: node-zookeeper }";
const COMMAND = "client={ command: [./mine] }";
const getClients = (...set) =>
  loadTestPlan(FLEET, ...set).scenario.groups.map(({ client }) => client);
const assertRejectedWith = (text, set, reason) =>
  assertRejected(() => loadTestPlan(text, ...set), reason);

Deno.test("a real client gets the explicit timers, and none from a preset", () => {
  deepEqual(getClients(ON_NODE, "client.preset=resilient")[0], {});
  deepEqual(getClients(ON_NODE, "client={ sessionTimeout: 3s, packetLimit: 1kB }")[0], {
    sessionTimeout: 3000,
  });
  deepEqual(getClients(ON_NODE, "client.backoff=1s")[0], {});
});

Deno.test("a group's client overrides the scenario's", () => {
  const [base, web] =
    loadTestPlan(FLEET, COMMAND, ON_NODE, "consumers.web.client.preset=resilient").scenario.groups;
  deepEqual(
    [base.real.adapter, base.real.command, web.real],
    ["node-zookeeper", undefined, undefined],
  );
  deepEqual(web.client, getClients()[1]);
});

Deno.test("a scenario with real clients is saved so that it loads to the same run", () => {
  for (
    const set of [
      [ON_NODE],
      [ON_NODE, "client.sessionTimeout=3s", "settle=1m"],
      [COMMAND, "client.backoff=1s", "consumers.web.client.preset=resilient"],
    ]
  ) {
    const plan = loadTestPlan(FLEET, ...set);
    const saved = new SourceFile("/elsewhere/scenario.yaml", formatScenarioYaml(plan.scenario));
    deepEqual(loadPlans("test", saved), [plan]);
  }
});

Deno.test("a declared horizon changes settle, unless settle is explicit", () => {
  const getSettleMs = (...set) =>
    applyHorizon(loadTestPlan(FLEET, ON_NODE, ...set).scenario, 100_000).settle;
  deepEqual([getSettleMs(), getSettleMs("settle=1m")], [300_000, 60_000]);
});

Deno.test("a command runs in the scenario file's directory, or in the working directory with --set", () => {
  const source = new SourceFile("scenarios/test.yaml", `${FLEET}client: { command: [./mine] }`);
  const getDirectory = (...set) =>
    loadPlans("test", source, { set: set.map(parseAssignment) })[0].scenario.groups[0].real
      .directory;
  equal(getDirectory(), resolve("scenarios"));
  equal(getDirectory("client.command=[./other]"), resolve("."));
  assertRejectedWith(
    FLEET,
    [COMMAND, "client.directory=absent"],
    /absent, which is not a directory/,
  );
});

Deno.test("with perProcess 1, each successor has its own process", () => {
  const getProcessSlots = (perProcess) => {
    const { scenario, schedule } = loadTestPlan(
      FLEET + createTimeline("at: 1s, do: restart, who: web"),
      `consumers.web.client={ adapter: node-zookeeper, perProcess: ${perProcess} }`,
    );
    return allocateProcesses(scenario.groups, schedule).map(({ slots }) => slots.join()).sort();
  };
  deepEqual([getProcessSlots(1), getProcessSlots(2)], [["10", "10", "11", "11"], ["10,11"]]);
});

Deno.test("settings that a real client would ignore are rejected", () => {
  assertRejectedWith(
    FLEET,
    [ON_NODE, "providers.base.client.packetLimit=1kB"],
    /applies only to simulated clients/,
  );
  assertRejectedWith(
    FLEET,
    [COMMAND, "client.preset=resilient"],
    /preset applies only to simulated clients/,
  );
  assertRejectedWith(
    FLEET,
    ["client={ adapter: dubbo, backoff: 1s }"],
    /dubbo takes only sessionTimeout/,
  );
  assertRejectedWith(FLEET, [COMMAND, "client.adapter=dubbo"], /cannot be combined/);
  assertRejectedWith(FLEET, [CURATOR], /web could never discover "base"/);
  assertRejectedWith(FLEET, ["client.perProcess=1"], /applies only to real clients/);
  assertRejectedWith(FLEET, ["client.adapter=curater"], /Did you mean "curator"/);
});

Deno.test("steps that cannot be applied to a real client are rejected", () => {
  const withStep = (keys) => FLEET + createTimeline(`at: 1s, ${keys}`);
  assertRejectedWith(withStep("do: pause, who: base"), [ON_NODE], /Set client.perProcess to 1/);
  assertRejectedWith(
    withStep("do: evict, who: base"),
    [COMMAND],
    /registration paths are unknown/,
  );
  loadTestPlan(withStep("do: evict, who: base"), COMMAND, "client.evictable=true");
  assertRejectedWith(withStep("do: publish"), [COMMAND], /real clients cannot watch keys/);
  assertRejectedWith(
    withStep("do: skew, who: base, by: 1s"),
    [COMMAND, "registry.type=eureka"],
    /clocks of base/,
  );
  assertRejectedWith(
    FLEET,
    [COMMAND, "contenders={ w: { count: 1, lock: a } }"],
    /cannot use real clients/,
  );
  assertRejectedWith(
    withStep("do: churn, who: base, rate: 100/s, for: 3s"),
    [COMMAND, "client.perProcess=1"],
    /312 processes/,
  );
});
