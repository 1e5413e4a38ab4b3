import type { GroupStep, Pair, Trial } from "./trials.ts";

export const SIDES = ["preset", "adapter"] as const;
export type Side = typeof SIDES[number];

export const GATES = {
  "never converges": "staleness.never == 0",
  dropouts: "dropout.count == 0",
  slow: "removal.p50 < 30s",
};

const GROUPS = {
  app: { count: 28 },
  surge: { count: 30, autostart: false },
  spare: { count: 4 },
  web: { count: 4 },
};

const getServiceName = (pair: Pair, side: Side) => `${side}-${pair[side]}`;
const getGroupName = (service: string, kind: GroupStep["who"]) => `${service}-${kind}`;
export const getConsumerGroup = (pair: Pair, side: Side) =>
  getGroupName(getServiceName(pair, side), "web");

/** One scenario for all pairs of `trial`, in which each side has its own service. */
export function createScenario(trial: Trial, seed: number): object {
  const sides = trial.pairs.flatMap((pair) =>
    SIDES.map((side) => ({
      service: getServiceName(pair, side),
      client: { [side]: pair[side], ...side === "preset" && pair.scaled },
    }))
  );
  const createGroups = (kind: GroupStep["who"]) =>
    Object.fromEntries(sides.map(({ service, client }) => [
      getGroupName(service, kind),
      { ...GROUPS[kind], services: service, client },
    ]));
  const steps: GroupStep[] = [
    ...trial.groupSteps ?? [],
    // Spread over three of Dubbo's notifications, and over every phase of the pings.
    { at: trial.crashesAt, do: "crash", who: "app", count: 18, over: "15s" },
  ];
  const providerKinds = steps.map(({ who }) => who).filter((who) => who !== "web");
  const checks = Object.values(GATES)
    .filter((check) => check !== GATES.dropouts || trial.forbidsDropouts);
  return {
    seed,
    registry: trial.registry,
    services: sides.map(({ service }) => service),
    client: trial.timers,
    providers: Object.assign({}, ...providerKinds.map(createGroups)),
    consumers: createGroups("web"),
    timeline: [
      ...trial.serverStep ? [trial.serverStep] : [],
      ...steps.flatMap((step) =>
        sides.map(({ service }) => ({ ...step, who: getGroupName(service, step.who) }))
      ),
    ],
    gates: sides.flatMap(({ service }) =>
      checks.map((check) => ({ check, consumers: getGroupName(service, "web") }))
    ),
    // Just over Dubbo's horizon, since a run in which a view never converges lasts this long.
    settle: "35s",
  };
}
