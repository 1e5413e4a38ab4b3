import { range } from "../common/collections.ts";
import { LIMITS } from "../validation/limits.ts";
import { isMap } from "../validation/problem.ts";

export type ClientSettings = Record<string, unknown>;

/** How a group's members run if they are not simulated. */
export interface RealClient {
  /** Either `adapter` is set, or `command` and `directory`. */
  adapter?: string;
  command?: string[];
  directory?: string;
  perProcess: number;
  evictable: boolean;
}

/** The scenario keys that contain groups. In `who`, each matches all of its groups. */
export const GROUP_KINDS = ["providers", "consumers", "contenders"] as const;

/** How the members of a group compete for a lock. */
export interface LockSettings {
  lock: string;
  hold: number;
  rest: number;
  fencing: boolean;
}

export interface Group {
  name: string;
  /** The single publisher executes the `publish` steps. No step can name it. */
  kind: (typeof GROUP_KINDS)[number] | "publishers";
  count: number;
  autostart: boolean;
  /** The services across which its providers are distributed. */
  services: string[];
  /** The services that it may watch. */
  watchable: string[];
  subscriptions: number;
  /** The configuration keys that it watches. */
  configKeys: string[];
  /** Indexes of the servers that it connects to. */
  servers: number[];
  payloadBytes: number;
  weight: number;
  metadata: Record<string, string | number | boolean>;
  /** For real clients, only the timers that the scenario sets. */
  client: ClientSettings;
  real?: RealClient;
  contention?: LockSettings;
}

export function matchesSelector({ name, kind }: Pick<Group, "name" | "kind">, who: string) {
  return kind !== "publishers" && (who === name || who === kind);
}

/** Expands the scenario's `services`, which may not have been validated yet. */
export function getServiceNames(services: unknown): string[] {
  const namesOrCount = isMap(services) ? services.names ?? services.count : services ?? 1;
  if (Array.isArray(namesOrCount)) return namesOrCount.map(String);
  const count = Math.min(Number(namesOrCount), LIMITS.services);
  return range(count).map((index) => `service-${index + 1}`);
}
