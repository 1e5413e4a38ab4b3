// `deno task check` fails if one of `invalidInputs` stops being a type error.
import type { ScenarioInput } from "./scenario_input.ts";

const registry = { type: "zookeeper" } as const;

export const validInputs: ScenarioInput[] = [
  { registry: { type: "kafka", servers: 1, heap: "256MB" }, services: { count: 3, sizes: "zipf" } },
  { registry: { type: "eureka" }, gates: [{ check: "removal.max < 1s", from: "1s", to: "2s" }] },
  { registry: { ...registry, config: { tickTime: 500 }, version: "3.8.6" }, maxLag: "1s" },
  { registry: { ...registry, connect: ["localhost:2181"], abort: { for: "1s" }, tls: true } },
  { registry, providers: { app: { count: 1, client: { preset: "naive", debounce: 0 } } } },
  { registry, variants: { large: { set: { "providers.app.count": 100 }, expect: "fail" } } },
];

export const invalidInputs: ScenarioInput[] = [
  // @ts-expect-error: a key at the top
  { registry, consumrs: {} },
  // @ts-expect-error: a registry
  { registry: { type: "zookeper" } },
  // @ts-expect-error: a setting of the servers
  { registry: { type: "zookeeper", sevrers: 1 } },
  // @ts-expect-error: a setting of the clients
  { registry, client: { sesionTimeout: "2s" } },
  // @ts-expect-error: a key of a group
  { registry, providers: { app: { count: 1, autostrat: false } } },
  // @ts-expect-error: a setting of a group's clients
  { registry, consumers: { web: { count: 1, client: { debuonce: "1s" } } } },
  // @ts-expect-error: a step
  { registry, timeline: [{ at: "0s", do: "explode", who: "app" }] },
  // @ts-expect-error: a key of another step
  { registry, timeline: [{ at: "0s", do: "crash", who: "app", cuts: "all" }] },
  // @ts-expect-error: a time without a unit
  { registry, timeline: [{ at: 5, do: "crash", who: "app" }] },
  // @ts-expect-error: a key of a gate
  { registry, gates: [{ check: "removal.max < 1s", consumer: "web" }] },
];

export const otherRegistryInput: ScenarioInput<"eureka"> = {
  registry: { type: "eureka" },
  // @ts-expect-error: a setting of ZooKeeper's clients
  client: { layout: "dubbo" },
};
