import { sum } from "../common/collections.ts";
import { getErrorMessage, InputError } from "../common/errors.ts";
import { formatCountWithNoun, formatMs } from "../common/format.ts";
import { resolveSecret } from "../common/secret.ts";
import type { ExistingClusterContext } from "../driver/registry_driver.ts";
import { getEndTime } from "../model/actions.ts";
import { isLoopback } from "../network/socket.ts";
import { loadTlsOptions } from "../network/tls.ts";
import { getExistingEndpoints } from "../scenario/existing_cluster.ts";
import type { Plan } from "../scenario/load.ts";
import type { Scenario } from "../scenario/scenario.ts";

/** Permissions that only the command line can grant, so that a scenario file alone is harmless. */
export interface SafetyOverrides {
  /** The non-loopback hosts that a run may connect to. */
  allowHost?: string[];
  acceptForeign?: boolean;
}

function isHostAllowed(host: string, { allowHost = [] }: SafetyOverrides): boolean {
  return isLoopback(host) || allowHost.some((allowed) => allowed.toLowerCase() === host);
}

function formatAllowHostHint(hosts: string[]): string {
  return `To allow that, add ${hosts.map((host) => `--allow-host ${host}`).join(" ")}`;
}

function listRemoteHosts(scenario: Scenario): string[] {
  const hosts = new Set(getExistingEndpoints(scenario).map(({ host }) => host));
  return [...hosts].filter((host) => !isLoopback(host));
}

/** Describes the plan's load on non-loopback hosts. Returns `undefined` if it uses none. */
export function describeRemoteLoad({ scenario, schedule }: Plan): string | undefined {
  const hosts = listRemoteHosts(scenario);
  if (hosts.length === 0) return undefined;
  const actions = schedule.timeline.filter(({ on }) => on === "client");
  const bySecond = Map.groupBy(actions, ({ at }) => Math.floor(at / 1000));
  const peak = bySecond.values().reduce((max, { length }) => Math.max(max, length), 0);
  const { members } = schedule;
  const clients = formatCountWithNoun(members.length, "client");
  const operations = [
    formatCountWithNoun(members.filter(({ service }) => service).length, "registration"),
    formatCountWithNoun(sum(members.map(({ watches }) => watches.length)), "subscription"),
    `and ${formatCountWithNoun(actions.length, "change")} over ${formatMs(getEndTime(schedule))}`,
    `up to ${formatCountWithNoun(peak, "change")} in one second`,
  ];
  return `This run loads ${hosts.join(", ")} with ${clients}: ${operations.join(", ")}.`;
}

export function assertHostsAllowed(plan: Plan, overrides: SafetyOverrides): void {
  const refused = listRemoteHosts(plan.scenario).filter((host) => !isHostAllowed(host, overrides));
  if (refused.length > 0) {
    throw new InputError(`${describeRemoteLoad(plan)}\n${formatAllowHostHint(refused)}`);
  }
}

/** Throws unless the hosts are allowed and the secrets resolve. Opens no connection. */
export function assertClusterAccess(plan: Plan, overrides: SafetyOverrides): void {
  assertHostsAllowed(plan, overrides);
  for (const { location, reference } of plan.secretReferences) {
    try {
      resolveSecret(reference);
    } catch (error) {
      throw new InputError(`${location}: ${getErrorMessage(error)}`);
    }
  }
}

export function createExistingClusterContext(
  scenario: Scenario,
  namespace: string,
  overrides: SafetyOverrides,
  signal: AbortSignal,
): ExistingClusterContext {
  const { connect: addresses = [], credentials } = scenario.registry;
  const assertHostAllowed = (host: string) => {
    if (isHostAllowed(host.toLowerCase(), overrides)) return;
    throw new InputError(`The cluster includes the host ${host}. ${formatAllowHostHint([host])}`);
  };
  const endpoints = getExistingEndpoints(scenario);
  for (const { host } of endpoints) assertHostAllowed(host);
  // An unusable TLS file is an input error, not a failure of the cluster.
  for (const { tls } of endpoints) if (tls) loadTlsOptions(tls);
  return { namespace, credentials, endpoints, addresses, signal, assertHostAllowed };
}
