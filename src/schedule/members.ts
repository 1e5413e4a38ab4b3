import TinyQueue from "tinyqueue";
import { range } from "../common/collections.ts";
import { createRandom, findCumulativeIndex, type Random } from "../common/random.ts";
import type { Member } from "../model/actions.ts";
import { getServiceNames, type Group } from "../model/group.ts";
import { isMap } from "../validation/problem.ts";
import type { PlannerInput } from "./planner.ts";

/** Bounds rejection sampling, which would not terminate if too few services have providers. */
const MAX_DRAWS_PER_SUBSCRIPTION = 10;
const EVEN_DISTRIBUTION = { sizes: "even", popularity: "even" };

/** Creates the members of every group, and assigns their services and subscriptions. */
export function createMembers(scenario: PlannerInput): Member[] {
  const { sizes, popularity } = isMap(scenario.services) ? scenario.services : EVEN_DISTRIBUTION;
  const rankByService = new Map(getServiceNames(scenario.services).map((name, i) => [name, i + 1]));
  const getWeight = (name: string) => sizes === "zipf" ? 1 / (rankByService.get(name) ?? 1) : 1;
  const members: Member[] = [];
  for (const [index, group] of scenario.groups.entries()) {
    const getNextService = createWeightedRoundRobin(group.services, getWeight);
    for (let i = 0; i < group.count; i++) {
      const service = group.kind === "providers" ? getNextService() : undefined;
      members.push({ slot: members.length, group: index, service, watches: [] });
    }
  }

  const byService = Map.groupBy(members, ({ service }) => service);
  const getServiceSize = (service: string) => byService.get(service)?.length ?? 0;
  const subscriptionGenerators = scenario.groups.map((group, index) =>
    popularity === "by-size"
      ? createWeightedSubscriptions(group, getServiceSize, createRandom(scenario.seed, -1, index))
      : createRoundRobinSubscriptions(group)
  );
  for (const member of members) member.watches = subscriptionGenerators[member.group]();
  return members;
}

/** Yields `names` in proportion to their weights, and in order where the weights are equal. */
function createWeightedRoundRobin(names: string[], getWeight: (name: string) => number) {
  const queue = new TinyQueue(
    names.map((name, order) => ({ name, order, due: 0.5 / getWeight(name) })),
    (a, b) => a.due - b.due || a.order - b.order,
  );
  return () => {
    const next = queue.pop()!;
    queue.push({ ...next, due: next.due + 1 / getWeight(next.name) });
    return next.name;
  };
}

function createRoundRobinSubscriptions({ watchable, subscriptions }: Group): () => string[] {
  let nextIndex = 0;
  const indexes = range(subscriptions);
  return () => indexes.map(() => watchable[nextIndex++ % watchable.length]);
}

function createWeightedSubscriptions(
  { watchable, subscriptions }: Group,
  getServiceSize: (service: string) => number,
  random: Random,
): () => string[] {
  let total = 0;
  const cumulativeSizes = watchable.map((service) => total += getServiceSize(service));
  const largestFirst = watchable.toSorted((a, b) => getServiceSize(b) - getServiceSize(a));
  return () => {
    const chosen = new Set<string>();
    let remainingDraws = total > 0 ? subscriptions * MAX_DRAWS_PER_SUBSCRIPTION : 0;
    while (chosen.size < subscriptions && remainingDraws-- > 0) {
      chosen.add(watchable[findCumulativeIndex(cumulativeSizes, random() * total)]);
    }
    for (let i = 0; chosen.size < subscriptions; i++) chosen.add(largestFirst[i]);
    return [...chosen];
  };
}
