import { availableParallelism, cpus, totalmem } from "node:os";
import type { Cluster } from "../cluster/cluster.ts";
import { VERSION } from "../common/version.ts";
import { findServerIndexes } from "../driver/server_descriptors.ts";
import type { AdapterHandshake } from "../fleet/messages.ts";
import { FORMAT_VERSION, type Origin, type StepHeader, type Untimed } from "../history/records.ts";
import type { PlannedBoundary } from "../model/actions.ts";
import type { Group } from "../model/group.ts";
import { encodeRules } from "../model/rules.ts";
import type { Plan } from "../scenario/load.ts";
import type { Scenario } from "../scenario/scenario.ts";

/**
 * By step index: the provider groups that a partition isolates from all of their servers for longer
 * than their session timeout.
 */
export function findOutlastedSessions({ scenario, schedule }: Pick<Plan, "scenario" | "schedule">) {
  const byStep = new Map<number, StepHeader["sessionsOutlasted"]>();
  for (const action of schedule.timeline) {
    if (action.op !== "impose" || byStep.has(action.step!)) continue;
    const step = scenario.timeline[action.step!];
    if (step.do !== "partition" || step.direction !== "both") continue;
    const { boundary } = action;
    const groupsBySide = boundary.sides.map(({ slots }) =>
      new Set(slots.map((slot) => schedule.members[slot].group))
    );
    const outlasted = scenario.groups.flatMap((group, index) => {
      const sessionMs = getSessionMs(scenario, group);
      if (sessionMs === undefined || sessionMs >= (step.for ?? Infinity)) return [];
      const side = groupsBySide.findIndex((groups) => groups.has(index));
      return isIsolated(scenario, group, boundary, side) ? { group: group.name, sessionMs } : [];
    });
    byStep.set(action.step!, outlasted.length > 0 ? outlasted : undefined);
  }
  return byStep;
}

function getSessionMs({ driver, registry }: Scenario, group: Group): number | undefined {
  if (group.kind !== "providers") return undefined;
  return group.real
    ? driver.realClients?.getSessionMs?.(registry, group.client)
    : driver.clients.getTiming(registry, group.client).sessionMs;
}

/** False if the result depends on which server has a role when the step fires. */
function isIsolated(scenario: Scenario, group: Group, boundary: PlannedBoundary, side: number) {
  const { sides, restWithout } = boundary;
  if (restWithout) return sides[0].servers === undefined;
  if (side < 0 || sides[side].servers) return false;
  const unreachableServers = sides.flatMap(({ servers }) => servers?.names ?? [])
    .flatMap((name) => findServerIndexes(scenario.serverDescriptors, name));
  return group.servers.every((server) => unreachableServers.includes(server));
}

export interface HeaderInputs {
  startedAt: Date;
  handshakes: AdapterHandshake[];
  versions?: Cluster["versions"];
  aotCache?: boolean;
  namespace?: string;
}

/** Creates the history's first record, which has everything that analysis needs of the scenario. */
export function createRunHeader(plan: Plan, inputs: HeaderInputs): Untimed {
  const { name, variant, expect, scenario, schedule } = plan;
  const { handshakes, namespace } = inputs;
  const until = new Map<number | undefined, number | null>();
  for (const { on, op, at, step, heals } of schedule.timeline) {
    if (on === "client" || on === "calls") continue;
    until.set(step, heals || op === "reset" || op === "start" ? at : null);
  }
  const outlastedSessions = findOutlastedSessions(plan);
  return {
    type: "run",
    format: FORMAT_VERSION,
    scenario: name,
    seed: scenario.seed,
    variant,
    registry: scenario.driver.type,
    servers: scenario.registry.servers,
    horizonMs: scenario.horizonMs,
    sessionsUntold: scenario.driver.clients.sessionOwners === "none" ||
      handshakes.some((handshake) => !handshake.tellsSessionLoss) || undefined,
    hasRealClients: handshakes.length > 0 || undefined,
    notes: scenario.notes,
    steps: scenario.timeline.map((step, index) => ({
      do: step.do,
      at: step.at,
      name: step.name,
      until: until.get(index),
      sessionsOutlasted: outlastedSessions.get(index),
    })),
    rules: encodeRules(scenario),
    expect,
    expectedFailures: typeof scenario.expect === "object" ? scenario.expect.fail : undefined,
    namespace,
    origin: {
      ...describeOrigin(scenario, inputs.startedAt, inputs.versions),
      aotCache: inputs.aotCache,
    },
  };
}

/** The result contains no host name, user name or path, because reports are shared. */
export function describeOrigin(
  { driver, registry }: Scenario,
  startedAt: Date,
  detectedVersions: Cluster["versions"] = {},
): Origin {
  const version = registry.connect ? undefined : driver.servers.getVersion?.(registry);
  const ownVersions = { rollcall: VERSION, deno: Deno.version.deno };
  const versions = Object.entries({ ...ownVersions, [driver.type]: version, ...detectedVersions });
  return {
    startedAt: startedAt.toISOString(),
    versions: Object.fromEntries(versions.flatMap(([name, value]) => value ? [[name, value]] : [])),
    machine: {
      os: `${Deno.build.os} ${Deno.build.arch}`,
      cpu: cpus()[0]?.model ?? "unknown",
      cores: availableParallelism(),
      memoryBytes: totalmem(),
    },
  };
}
