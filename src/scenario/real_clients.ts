import { z } from "zod";
import type { Adapter, RegistryDriver } from "../driver/registry_driver.ts";
import type { ClientSettings, RealClient } from "../model/group.ts";
import type { Path, Problem } from "../validation/problem.ts";

/** The `client` of the scenario or of a group, without defaults. */
export type ClientInput = Partial<RealClient> & { preset?: string } & ClientSettings;

const COMMAND_KEYS = ["command", "directory", "evictable"];
const REAL_KEYS = ["adapter", "perProcess", ...COMMAND_KEYS];

export function createRealClientShape({ realClients }: RegistryDriver) {
  const adapters = Object.keys(realClients?.adapters ?? {});
  return {
    adapter: (adapters.length > 0 ? z.enum(adapters) : z.string()).optional()
      .describe("A real client that Rollcall ships an adapter for."),
    command: z.array(z.string()).min(1).optional()
      .describe("Your own client: a program and its arguments."),
    directory: z.string().optional()
      .describe("The command's working directory. Default: that of the scenario file."),
    evictable: z.boolean().optional()
      .describe("The command reports its registration path, which evict needs."),
    perProcess: z.int().min(1).optional()
      .describe("How many real clients a process hosts. Default: the whole group."),
  };
}

function filterKeys(client: ClientInput, shouldKeep: (key: string) => boolean): ClientInput {
  return Object.fromEntries(Object.entries(client).filter(([key]) => shouldKeep(key)));
}

export function isRealClient({ adapter, command }: ClientInput = {}): boolean {
  return (adapter ?? command) !== undefined;
}

/** Whether a group runs real clients. Its own preset, adapter or command takes precedence. */
export function usesRealClient(scenarioClient: ClientInput = {}, groupClient: ClientInput = {}) {
  return isRealClient(groupClient) ||
    groupClient.preset === undefined && isRealClient(scenarioClient);
}

export function removeRealClientKeys(client: ClientInput = {}): ClientInput {
  return filterKeys(client, (key) => !REAL_KEYS.includes(key));
}

/** A preset's timers must not be saved as explicit values, which real clients would inherit. */
export function removeTimers(preset: ClientSettings, { realClients }: RegistryDriver): ClientInput {
  return filterKeys(preset, (key) => !realClients?.timers.includes(key));
}

function getTimerKeys({ adapter }: ClientInput, { realClients }: RegistryDriver): string[] {
  const adapterSpec: Pick<Adapter, "timers"> | undefined = realClients?.adapters[adapter ?? ""];
  return (adapterSpec ?? realClients)?.timers ?? [];
}

/** How a group's real clients run, and the timers that the scenario sets for them. */
export function resolveRealClient(
  scenarioClient: ClientInput = {},
  groupClient: ClientInput = {},
  count: number,
  registry: RegistryDriver,
): { real: RealClient; client: ClientSettings } {
  const inherited = isRealClient(groupClient)
    ? filterKeys(scenarioClient, (key) => !["adapter", ...COMMAND_KEYS].includes(key))
    : scenarioClient;
  const merged = { ...inherited, ...groupClient };
  const { adapter, command, directory, perProcess = Math.max(1, count) } = merged;
  const evictable = adapter !== undefined || merged.evictable === true;
  const timers = getTimerKeys(merged, registry);
  return {
    real: { adapter, command, directory, perProcess, evictable },
    client: filterKeys(merged, (key) => timers.includes(key)),
  };
}

/** Finds conflicting keys in `groupClient`. `scenarioClient` is undefined at the top level. */
export function* findClientProblems(
  path: Path,
  groupClient: ClientInput = {},
  scenarioClient: ClientInput | undefined,
  registry: RegistryDriver,
): Generator<Problem> {
  const createProblem = (key: string, message: string) => ({ path: [...path, key], message });
  if (!usesRealClient(scenarioClient, groupClient)) {
    const message = 'applies only to real clients. Add "adapter" or "command", or remove it.';
    for (const key of REAL_KEYS) if (key in groupClient) yield createProblem(key, message);
    return;
  }
  const effectiveClient = isRealClient(groupClient) ? groupClient : scenarioClient ?? {};
  if (!registry.realClients) {
    const message =
      `selects a real client, but ${registry.type} has only simulated ones. Remove it.`;
    if (effectiveClient === groupClient) {
      yield createProblem(groupClient.command ? "command" : "adapter", message);
    }
    return;
  }
  const timers = getTimerKeys(effectiveClient, registry);
  for (const key of Object.keys(groupClient)) {
    if (effectiveClient.adapter && COMMAND_KEYS.includes(key)) {
      yield createProblem(key, 'cannot be combined with "adapter". Remove one.');
    } else if (!REAL_KEYS.includes(key) && !timers.includes(key)) {
      const clientName = effectiveClient.adapter ?? "a command";
      const rule = `${clientName} takes only ${timers.join(", ")}`;
      yield createProblem(key, `applies only to simulated clients: ${rule}. Remove it.`);
    }
  }
}
