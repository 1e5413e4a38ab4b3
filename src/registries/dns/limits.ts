import { formatCount } from "../../common/format.ts";
import type { Schedule } from "../../model/actions.ts";
import type { Group } from "../../model/group.ts";
import type { Problem } from "../../validation/problem.ts";

/** This many records fit into one message of 64 kB, with room for some that are about to be removed. */
const MAX_PROVIDERS = 1000;
const MAX_WEIGHT = 65_535;
/** The records of a name have one TTL, and there is one checker. */
const SHARED_SETTINGS = ["ttl", "checkEvery", "checkFailures"];

export function* findLimitProblems(groups: Group[], schedule: Schedule): Generator<Problem> {
  const [first] = groups;
  for (const { kind, name, payloadBytes, client } of groups) {
    if (kind === "providers" && payloadBytes > 0) {
      const message = "does not fit into an SRV record. Remove it.";
      yield { path: [kind, name, "payload"], message };
    }
    for (const key of SHARED_SETTINGS.filter((key) => client[key] !== first.client[key])) {
      const message = `has a different ${key} from ${first.name}, but all groups share one. ` +
        "Use the same value.";
      yield { path: [kind, name], message };
    }
  }
  yield* findWeightProblems(groups, schedule);
  yield* findSizeProblems(groups, schedule);
}

function findWeightProblems(groups: Group[], { timeline }: Schedule): Problem[] {
  const group = groups.find(({ weight }) => weight > MAX_WEIGHT);
  const action = timeline.find((action) =>
    "providerState" in action && action.providerState.weight > MAX_WEIGHT
  );
  const path = group ? [group.kind, group.name, "weight"] : action && ["timeline", action.step!];
  const message = `sets a weight above ${formatCount(MAX_WEIGHT)}, the maximum of an SRV ` +
    "record. Lower it.";
  return path ? [{ path, message }] : [];
}

function* findSizeProblems(
  groups: Group[],
  { members, warmup, timeline }: Schedule,
): Generator<Problem> {
  const idsByService = new Map<string, Set<number>>();
  for (const action of [...warmup, ...timeline]) {
    if (action.on !== "client") continue;
    const { service, group } = members[action.slot];
    if (service === undefined) continue;
    const { kind, name, client } = groups[group];
    const ids = idsByService.getOrInsertComputed(service, () => new Set());
    if (action.op === "start") ids.add(action.id);
    if (action.op === "stop" || action.op === "crash" && client.healthCheck) ids.delete(action.id);
    if (ids.size <= MAX_PROVIDERS) continue;
    const message = `takes the service "${service}" past ${formatCount(MAX_PROVIDERS)} records, ` +
      "the limit for a DNS answer of 64 kB. Use more services, or fewer providers.";
    return yield { path: [kind, name], message };
  }
}
