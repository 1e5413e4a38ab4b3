import { toArray } from "../common/collections.ts";
import { formatCount, formatCountWithNoun } from "../common/format.ts";
import type { RegistryDriver } from "../driver/registry_driver.ts";
import type { ServerDescriptor } from "../driver/server_descriptors.ts";
import { getServiceNames, type Group, GROUP_KINDS, matchesSelector } from "../model/group.ts";
import { hasGateOn } from "../model/rules.ts";
import { LIMITS } from "../validation/limits.ts";
import type { Problem } from "../validation/problem.ts";
import { findClientProblems, resolveRealClient, usesRealClient } from "./real_clients.ts";
import type { ScenarioFile } from "./schema.ts";

type Contenders = ScenarioFile["contenders"];
type GroupInput =
  & Pick<Group, "count" | "autostart">
  & Partial<ScenarioFile["providers"][string]>;

const PUBLISHER = { count: 1, autostart: true };

export function createGroups(
  file: ScenarioFile,
  descriptors: ServerDescriptor[],
  driver: RegistryDriver,
  resolveClient: (groupClient: GroupInput["client"]) => Group["client"],
): Group[] {
  const services = getServiceNames(file.services);
  const publishSteps = file.timeline.filter((step) => step.do === "publish");
  const getLockSettings = (name: string) => {
    const { lock, hold, rest, fencing } = file.contenders[name];
    return { lock, hold, rest, fencing };
  };
  const createGroup = (kind: Group["kind"], name: string, input: GroupInput): Group => {
    const { count, autostart, subscriptions = 0, weight = 0, metadata = {} } = input;
    const groupServices = toArray(input.services ?? services);
    const watchedSteps = publishSteps.filter(({ who }) =>
      who ? toArray(who).some((who) => matchesSelector({ name, kind }, who)) : subscriptions > 0
    );
    return {
      ...{ name, kind, count, autostart, subscriptions, weight, metadata },
      services: groupServices,
      watchable: kind === "providers" ? services : groupServices,
      configKeys: [...new Set(watchedSteps.map(({ key }) => key))],
      servers: descriptors.flatMap(({ name, acceptsClients }, index) =>
        acceptsClients && toArray(input.servers ?? name).includes(name) ? index : []
      ),
      payloadBytes: input.payload ?? 0,
      ...kind !== "publishers" && usesRealClient(file.client, input.client)
        ? resolveRealClient(file.client, input.client, count, driver)
        : { client: resolveClient(input.client) },
      ...kind === "contenders" && { contention: getLockSettings(name) },
    };
  };
  return [
    ...GROUP_KINDS.flatMap((kind) =>
      Object.entries(file[kind]).map(([name, input]) => createGroup(kind, name, input))
    ),
    ...publishSteps.length > 0 ? [createGroup("publishers", "(publisher)", PUBLISHER)] : [],
  ];
}

export function* findGroupProblems(file: ScenarioFile, groups: Group[], driver: RegistryDriver) {
  yield* findFleetProblems(groups);
  yield* findVisibilityProblems(groups, driver);
  yield* findContenderProblems(file.contenders, driver);
  yield* findClientProblems(["client"], file.client, undefined, driver);
  for (const kind of GROUP_KINDS) {
    for (const [name, { client }] of Object.entries(file[kind])) {
      yield* findClientProblems([kind, name, "client"], client, file.client, driver);
    }
  }
}

function* findFleetProblems(groups: Group[]): Generator<Problem> {
  for (const { kind, name, real } of groups) {
    if (!real || kind !== "contenders") continue;
    yield { path: [kind, name], message: 'cannot use real clients. Give its client a "preset".' };
  }
  for (const { kind, name, subscriptions, watchable } of groups) {
    if (subscriptions <= watchable.length) continue;
    const message = `is ${subscriptions}, but the group has only ` +
      `${formatCountWithNoun(watchable.length, "service")} to watch. Lower it, or add services.`;
    yield { path: [kind, name, "subscriptions"], message };
  }
  const counters = {
    groups: () => 1,
    clients: (group: Group) => group.count,
    subscriptions: (group: Group) => group.count * (group.subscriptions + group.configKeys.length),
  };
  const declaredGroups = groups.filter(({ kind }) => kind !== "publishers");
  for (const resource of ["groups", "clients", "subscriptions"] as const) {
    const limit = LIMITS[resource];
    let total = 0;
    const group = declaredGroups.find((group) => (total += counters[resource](group)) > limit);
    if (!group) continue;
    const message = `brings the fleet to ${formatCount(total)} ${resource}, but the limit is ` +
      `${formatCount(limit)}. Reduce it.`;
    yield { path: [group.kind, group.name], message };
  }
}

export function* findContenderProblems(contenders: Contenders, { type, clients }: RegistryDriver) {
  const firstGroupByLock = new Map<string, string>();
  for (const [name, { lock, fencing }] of Object.entries(contenders)) {
    if (!clients.capabilities.includes("lock")) {
      const message = `needs a lock, which ${type} does not support. Remove the group.`;
      yield { path: ["contenders", name], message };
    }
    const first = firstGroupByLock.getOrInsert(lock, name);
    if (contenders[first].fencing === fencing) continue;
    const message = `is ${fencing}, but ${!fencing} for ${first}, which also uses the lock ` +
      `${lock}. Set both to the same value.`;
    yield { path: ["contenders", name, "fencing"], message };
  }
}

export function getContenderNotes({ contenders, gates }: ScenarioFile): string[] {
  return hasGateOn(gates, "lock") || Object.keys(contenders).length === 0
    ? []
    : ["No gate checks a lock metric, so overlaps and lost updates cannot fail this run."];
}

/** Groups with incompatible client settings would be misreported as a fault of the registry. */
function* findVisibilityProblems(groups: Group[], registry: RegistryDriver): Generator<Problem> {
  // The paths that a command reads and writes are unknown.
  const checkedGroups = groups.flatMap((group) => {
    if (group.count === 0 || group.real?.command) return [];
    const adapter = registry.realClients?.adapters[group.real?.adapter ?? ""];
    return adapter ? { ...group, client: registry.settings.presets[adapter.preset] } : group;
  });
  const providers = checkedGroups.filter(({ kind }) => kind === "providers");
  for (const { kind, name, subscriptions, watchable, client } of checkedGroups) {
    if (subscriptions === 0) continue;
    const watched = new Set(watchable);
    for (const provider of providers) {
      const reason = registry.clients.findVisibilityProblem?.(provider.client, client);
      if (!reason || !provider.services.some((service) => watched.has(service))) continue;
      const message = `could never discover "${provider.name}": ${reason}.`;
      yield { path: [kind, name], message };
      break;
    }
  }
}
