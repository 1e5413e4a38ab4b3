import { range } from "../../src/common/collections.ts";
import { InputError } from "../../src/common/errors.ts";
import { createRandom } from "../../src/common/random.ts";
import { loadPlans } from "../../src/scenario/load.ts";
import { SourceFile } from "../../src/validation/source.ts";
import { type Profile, PROFILES } from "./profiles.ts";
import { Sampler } from "./sampler.ts";

type Step = Record<string, unknown>;

const MEAN_GAP_MS = 2500;

/** One generator per kind of step. Every step heals, so that all views can converge. */
function createStepGenerators(
  sampler: Sampler,
  { servers, sides, clusterFaults }: Profile,
): (() => Step)[] {
  const count = () => sampler.pick(1, 3, 10);
  const clients = () => ({ who: sampler.pick("app", "mesh", "web", "providers"), count: count() });
  const providers = () => ({ who: sampler.pick("app", "mesh"), count: count() });
  const server = () => sampler.pick(...servers);
  const duration = () => ({ for: sampler.pickDuration(300, 8000) });
  const over = () => sampler.pick({}, { over: sampler.pickDuration(100, 2000) });
  const how = () => ({ how: sampler.pick("stop", "crash") });
  const address = () => ({ address: sampler.pick("same", "new") });
  const direction = () => ({ direction: sampler.pick("both", "both", "inbound", "outbound") });
  const target = () =>
    sampler.pick<Step>(
      { ...clients(), ...over() },
      { who: server() },
      { sides: [["web", ...sides[0]], ["app", ...sides[1]]] },
    );
  return [
    () => ({ do: "start", who: "spare", count: count(), ...over(), ...duration() }),
    () => ({ do: "stop", ...providers(), drain: "200ms", ...duration() }),
    () => ({ do: sampler.pick("stop", "crash", "pause"), ...clients(), ...over(), ...duration() }),
    () => ({
      do: "restart",
      ...clients(),
      ...how(),
      ...address(),
      downtime: sampler.pickDuration(0, 5000),
    }),
    () => ({ do: "restart", who: "app", ...how(), order: "start-first", batch: "50%" }),
    () => ({
      do: "churn",
      who: sampler.pick("app", "mesh"),
      ...how(),
      ...address(),
      rate: "5/s",
      ...duration(),
    }),
    () => ({
      do: "update",
      ...providers(),
      weight: sampler.pick(0, 10, 200),
      ...sampler.pick<Step>({}, duration()),
    }),
    () => ({ do: "expire", ...clients(), ...over() }),
    () => ({ do: "evict", ...providers() }),
    () => ({
      do: "partition",
      ...target(),
      ...direction(),
      ...duration(),
      cuts: sampler.pick("registry", "all"),
      heal: sampler.pick("release", "reset"),
    }),
    () => ({ do: "partition", ...clients(), for: "1s", repeat: { every: "2s", times: 3 } }),
    () => ({
      do: "delay",
      ...target(),
      ...direction(),
      ...duration(),
      by: sampler.pickDuration(20, 400),
      jitter: "20ms",
    }),
    () => ({ do: "throttle", ...target(), ...duration(), rate: sampler.pick("1kB/s", "20kB/s") }),
    () => ({ do: "reset", ...target() }),
    () => ({ do: sampler.pick("stop", "crash", "pause"), who: server(), ...duration() }),
    () => ({ ...how(), ...sampler.pick(...clusterFaults) }),
    () => ({
      do: "skew",
      ...providers(),
      by: sampler.pick("-1h", "-3s", "10m"),
      ...sampler.pick<Step>({}, duration()),
    }),
    () => ({
      do: "publish",
      key: sampler.pick("routes", "limits"),
      payload: sampler.pick("0B", "2kB"),
    }),
  ];
}

/** False also for a step that the registry does not support. */
function isPlannable(scenario: object): boolean {
  try {
    return loadPlans("mix", new SourceFile("mix", JSON.stringify(scenario))).length > 0;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

/** Generates a scenario of random, overlapping steps, determined entirely by `seed`. */
export function generateMix(type: string, seed: number, lengthMs: number): object {
  const sampler = new Sampler(createRandom(seed));
  const profile = PROFILES[type](sampler);
  const generators = createStepGenerators(sampler, profile);
  const timeline: Step[] = [];
  const scenario = {
    seed,
    registry: { type, ...profile.registry },
    services: { count: 5, sizes: "zipf", popularity: "by-size" },
    client: profile.client,
    workers: sampler.pick(1, 2),
    providers: {
      app: { count: 60 },
      mesh: { count: 20, subscriptions: 2, client: profile.createConsumerSettings() },
      spare: { count: 30, autostart: false },
    },
    consumers: { web: { count: 20, subscriptions: 2, client: profile.createConsumerSettings() } },
    timeline,
    // After a reset, a server may not repeat its vote for a minute.
    settle: "2m",
  };
  const starts = range(Math.ceil(lengthMs / MEAN_GAP_MS)).map(() => sampler.random() * lengthMs);
  for (const at of starts.sort((a, b) => a - b)) {
    timeline.push({ at: `${Math.round(at)}ms`, ...sampler.pick(...generators)() });
    if (!isPlannable(scenario)) timeline.pop();
  }
  return scenario;
}
