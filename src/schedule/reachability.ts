import { sum } from "../common/collections.ts";
import type { Action, Member, PlannedBoundary, ReachabilityAction } from "../model/actions.ts";
import { createCrossingPredicate, type CrossingPredicate } from "../network/rule.ts";
import type { Planner } from "./planner.ts";

type Pairs = Pick<ReachabilityAction, "subs" | "ids">;

interface CallPartition {
  crosses: CrossingPredicate;
  /** Members that are on the same subset of these lists are equivalent for `crosses`. */
  lists: number[][];
}

/** Inserts, before each partition or heal with `cuts: all`, its net change in reachability. */
export function addReachabilityActions({ members, warmup, actions, budget }: Planner): Action[] {
  if (!actions.some((action) => action.op === "impose" && action.cutsCalls)) return actions;
  const callGraph = new CallGraph(members, [...warmup, ...actions]);
  const partitions = new Map<number, CallPartition>();
  return actions.flatMap((action): Action[] => {
    if (action.op !== "impose" && action.op !== "lift") return [action];
    const partition = action.op === "lift"
      ? partitions.get(action.rule)
      : action.cutsCalls && createCallPartition(action.boundary);
    if (!partition) return [action];
    partitions.delete(action.rule);
    const others = [...partitions.values()];
    if (action.op === "impose") partitions.set(action.rule, partition);
    const { at, step, heals } = action;
    const op = action.op === "impose" ? "unreachable" : "reachable";
    const spend = (visits: number) => budget.spend(step!, "visits", visits);
    const changes = callGraph.findPairsSeparatedOnlyBy(partition, others, spend);
    return [
      ...changes.map((pairs) => ({ at, step, heals, on: "calls", op, ...pairs }) as const),
      action,
    ];
  });
}

/** A call needs both directions, so a one-way partition blocks it too. */
function createCallPartition({ sides: planned, restWithout }: PlannedBoundary): CallPartition {
  const sides = planned.map(({ slots }) => slots);
  return {
    crosses: createCrossingPredicate({ sides, restWithout, direction: "both" }),
    lists: [...sides, restWithout ?? []],
  };
}

/** Assigns two slots the same class if they are on the same subset of `lists`. */
function computeEquivalenceClasses(slotCount: number, lists: Iterable<number[]>): Uint32Array {
  const classes = new Uint32Array(slotCount);
  let lastClass = 0;
  for (const list of lists) {
    const split = new Map<number, number>();
    for (const slot of list) {
      classes[slot] = split.getOrInsertComputed(classes[slot], () => ++lastClass);
    }
  }
  return classes;
}

/** All ids and subscriptions of each member, so that later incarnations inherit a partition. */
class CallGraph {
  readonly #ids = new Map<number, number[]>();
  readonly #providers: Map<string | undefined, Member[]>;
  readonly #watchers = new Map<string, { slot: number; subs: number[] }[]>();

  constructor(readonly members: Member[], actions: Action[]) {
    this.#providers = Map.groupBy(members, ({ service }) => service);
    const openings = actions.filter((action) => "firstSub" in action);
    for (const [slot, slotOpenings] of Map.groupBy(openings, ({ slot }) => slot)) {
      this.#ids.set(slot, [...new Set(slotOpenings.map(({ id }) => id))]);
      for (const [offset, service] of members[slot].watches.entries()) {
        const subs = slotOpenings.map(({ firstSub }) => firstSub + offset);
        this.#watchers.getOrInsert(service, []).push({ slot, subs });
      }
    }
  }

  /** Tests one member per equivalence class, because testing every pair is quadratic. */
  findPairsSeparatedOnlyBy(
    partition: CallPartition,
    others: CallPartition[],
    spend: (visits: number) => void,
  ): Pairs[] {
    const lists = new Set([partition, ...others].flatMap(({ lists }) => lists));
    const classes = computeEquivalenceClasses(this.members.length, lists);
    const groupByClass = <T extends { slot: number }>(
      items: T[] = [],
    ) => [...Map.groupBy(items, ({ slot }) => classes[slot]).values()];
    const isChanged = (a: number, b: number) =>
      partition.crosses(a, b) && !others.some(({ crosses }) => crosses(a, b));
    spend(this.members.length + sum([...lists].map(({ length }) => length)));

    return [...this.#watchers].flatMap(([service, watchers]) => {
      const providers = groupByClass(this.#providers.get(service));
      const byTargets = new Map<string, Pairs>();
      spend(watchers.length);
      for (const watcherClass of groupByClass(watchers)) {
        spend(providers.length);
        const targets = providers.filter(([{ slot }]) => isChanged(watcherClass[0].slot, slot));
        const key = targets.map(([{ slot }]) => slot).join();
        const { subs } = byTargets.getOrInsertComputed(key, () => ({
          subs: [],
          ids: targets.flat().flatMap(({ slot }) => this.#ids.get(slot) ?? []),
        }));
        for (const watcher of watcherClass) for (const sub of watcher.subs) subs.push(sub);
      }
      const pairs = [...byTargets.values()].filter(({ ids }) => ids.length > 0);
      spend(sum(pairs.map(({ subs, ids }) => subs.length + ids.length)));
      return pairs;
    });
  }
}
