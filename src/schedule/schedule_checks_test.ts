import {
  assertRejected,
  createTimeline,
  FLEET,
  loadTestPlan,
} from "../scenario/scenario_testing.ts";

const NOT_MEASURABLE =
  /^5: consumers\.web declares subscriptions, but the run cannot measure anything/;
const LATE_CONSUMERS = "consumers.web.autostart=false";
const LATE_PROVIDERS = "providers.base.autostart=false";

const createLoader = (steps, ...overrides) => () =>
  loadTestPlan(FLEET + (steps.length > 0 ? createTimeline(...steps) : ""), ...overrides);

Deno.test("a fleet without an open view or without a provider is rejected", () => {
  for (
    const overrides of [
      [LATE_CONSUMERS],
      [LATE_PROVIDERS],
      ["consumers.web.count=0"],
      ["providers.base.count=0"],
      ["providers=null", "registry.connect=['127.0.0.1:2181']"],
      ["providers=null", "consumers.web.client={ adapter: curator }"],
      ["services=[a, b]", "providers.base.services=a", "consumers.web.services=b"],
      ["providers=null", "contenders={ idle: { count: 0, lock: stock } }"],
    ]
  ) assertRejected(createLoader([], ...overrides), NOT_MEASURABLE);
});

Deno.test("a view and a provider of its service must overlap in time", () => {
  const startProviders = (at) => `at: ${at}, do: start, who: base`;
  for (const operation of ["stop", "crash", "pause"]) {
    const endConsumers = `at: 2s, do: ${operation}, who: web`;
    assertRejected(
      createLoader([endConsumers, startProviders("3s")], LATE_PROVIDERS),
      NOT_MEASURABLE,
    );
    createLoader([endConsumers, startProviders("1s")], LATE_PROVIDERS)();
    const endProviders = `at: 1s, do: ${operation}, who: base`;
    assertRejected(
      createLoader([endProviders, "at: 2s, do: start, who: web"], LATE_CONSUMERS),
      NOT_MEASURABLE,
    );
  }
  createLoader(["at: 1s, do: pause, who: web, for: 5s", startProviders("3s")], LATE_PROVIDERS)();
  createLoader(["at: 0s, do: crash, who: base"])();
  assertRejected(createLoader(["at: 0s, do: stop, who: web"]), NOT_MEASURABLE);
});

Deno.test("a published value or a contender is measurable, and registration alone is allowed", () => {
  const publish = "at: 1s, do: publish";
  createLoader([publish], "providers=null")();
  createLoader([publish, "at: 2s, do: start, who: web"], "providers=null", LATE_CONSUMERS)();
  assertRejected(createLoader([publish], "providers=null", LATE_CONSUMERS), NOT_MEASURABLE);
  const contenders = "contenders={ buyers: { count: 2, lock: stock } }";
  createLoader(["at: 5s, do: stop, who: buyers"], "providers=null", contenders)();
  createLoader([], "consumers=null")();
});
