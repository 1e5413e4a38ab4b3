// The tests that every registry must pass. They run for each entry of `registries`.
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { faults } from "../../src/faults/mod.ts";
import { registries } from "../../src/registries/mod.ts";
import { CliProcess } from "../support/cli.ts";

/** Each step targets its own group, which has the step's name. */
const CLIENT_STEPS = {
  start: {},
  stop: {},
  crash: {},
  restart: { how: "crash", downtime: "200ms" },
  update: { weight: 5 },
  churn: { rate: "4/s", for: "1s" },
  pause: { for: "3s" },
  expire: {},
  evict: {},
  skew: { by: "-5m" },
  partition: { for: "4s" },
  delay: { by: "100ms", for: "4s" },
  throttle: { rate: "100B/s", for: "4s" },
  reset: {},
  publish: {},
};

const SERVER_STEPS = [
  { at: "6s", do: "pause", who: "server-1", for: "1s" },
  { at: "8s", do: "restart", who: "server-1", how: "crash", downtime: "200ms" },
];

/** These servers take many CPU seconds to start. The registries' own tests run three. */
const REGISTRY_OVERRIDES = { kafka: { servers: 1 }, eureka: { servers: 1 } };

const GROUP_SIZE = 3;
const SERVICES = ["订单", "a.b:c"];

function supportsFault(
  { clients: { capabilities, unsupportedSteps } },
  { schema, requiredCapability },
) {
  return (!requiredCapability || capabilities.includes(requiredCapability)) &&
    !unsupportedSteps?.[schema.shape.do.value];
}

function createScenario({ type }, steps, overrides = {}) {
  const groups = steps.map((name) => [name, {
    count: GROUP_SIZE,
    subscriptions: 1,
    autostart: name !== "start",
  }]);
  return {
    registry: { type, ...REGISTRY_OVERRIDES[type] },
    services: SERVICES,
    providers: Object.fromEntries(groups),
    consumers: { web: { count: 2, subscriptions: SERVICES.length } },
    timeline: steps.map((name) => ({ at: "1s", do: name, who: name, name, ...CLIENT_STEPS[name] })),
    settle: "3m",
    ...overrides,
  };
}

const getStepName = ({ schema }) => schema.shape.do.value;
const CONTENDERS = { contenders: { workers: { count: 2, lock: "stock", hold: "20ms" } } };

Deno.test("the suite has an example of every step", () => {
  deepEqual(Object.keys(CLIENT_STEPS), faults.map(getStepName));
});

for (const registry of registries) {
  const supportsLocks = registry.clients.capabilities.includes("lock");

  Deno.test(`${registry.type} applies and proves its steps, and every view converges`, async () => {
    const declared = faults.filter((fault) => supportsFault(registry, fault)).map(getStepName);
    const scenario = createScenario(registry, declared, supportsLocks ? CONTENDERS : {});
    scenario.timeline.push(...SERVER_STEPS);
    await using run = CliProcess.startScenario(scenario);
    const { steps, measures, consumers: { web } } = await run.waitForExit(0);
    deepEqual(steps.filter(({ applied, proof }) => !applied || !proof), []);
    equal(steps.length, declared.length + SERVER_STEPS.length);
    equal(measures.staleness.never, 0);
    equal(measures.sessions.lost === null, registry.clients.sessionOwners === "none");
    // Convergence is not vacuous: the views had changes to follow.
    for (const measure of ["discovery", "removal", "update"]) ok(web[measure].count >= GROUP_SIZE);
    equal(measures.config.count > 0, declared.includes("publish"));
    equal(measures.lock?.holds > 0, supportsLocks);
  });

  Deno.test(`${registry.type} rejects the steps that it does not support`, async () => {
    const unsupported = faults.filter((fault) => !supportsFault(registry, fault)).map(getStepName);
    const rejections = [
      ...unsupported.map((
        step,
      ) => [createScenario(registry, [step]), new RegExp(`timeline\\.0.*${step}`)]),
      ...supportsLocks ? [] : [[createScenario(registry, [], CONTENDERS), /contenders/]],
    ];
    for (const [scenario, pattern] of rejections) {
      await using run = new CliProcess();
      run.start(run.prepareScenario(scenario));
      equal(await run.waitForExit(2), undefined);
      match(run.stderr, pattern);
    }
  });
}
