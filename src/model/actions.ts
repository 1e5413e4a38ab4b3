import type { RecordOf } from "../history/records.ts";
import type { Direction, Effect } from "../network/rule.ts";

/** A position in a group. It persists across restarts, and `slot` is its network node id. */
export interface Member {
  slot: number;
  /** Index into the scenario's groups. */
  group: number;
  /** The service that it provides, if any. */
  service?: string;
  watches: string[];
}

/** The data that a provider registers. `revision` increases with each change. */
export interface ProviderState {
  revision: number;
  weight: number;
  metadata: Record<string, string | number | boolean>;
}

/** A configuration value. `revision` counts the values of `key`, from 1. */
export interface Publication {
  key: string;
  revision: number;
  value: string | number | boolean;
  /** The size to which the payload is padded. */
  bytes: number;
}

interface Scheduled {
  /** Milliseconds from the start of the timeline. */
  at: number;
  /** Index into the timeline; absent in warm-up. */
  step?: number;
  /** Whether the action reverts an earlier action of its step. */
  heals?: boolean;
}

/** A client's subscriptions are numbered from `firstSub`, in the order of `Member.watches`. */
export type ClientOperation =
  | { op: "start" | "resume"; firstSub: number; providerState: ProviderState }
  | { op: "stop"; drainMs: number }
  | { op: "update"; providerState: ProviderState }
  | { op: "publish"; publication: Publication }
  | { op: "skew"; byMs: number }
  | { op: "crash" | "pause" | "expire" | "evict" };

/** `id` determines the client's address: a restart on a new address has a new id. */
export type ClientAction = Scheduled & ClientOperation & { on: "client"; slot: number; id: number };

export type ServerState = "running" | "paused" | "down";

/** Servers that are resolved at run time, because roles move. All its actions share one result. */
export interface ServerSelection {
  selectionId: number;
  /** Orders the candidates. Unlike `selectionId`, it does not depend on other steps. */
  seed: number;
  names: string[];
  states: ServerState[];
  /** The maximum number of servers. */
  size: number;
  /** The step has `count` or `share`, so fewer than `size` servers is a failure. */
  isExact: boolean;
}

export interface ServerOperation {
  op: "start" | "stop" | "crash" | "pause" | "resume";
  wipe?: boolean;
}

/** Applies to the server at index `rank` of the resolved `selection`. */
export type ServerAction = Scheduled & ServerOperation & {
  on: "server";
  selection: ServerSelection;
  rank: number;
};

export interface Side {
  slots: number[];
  servers?: ServerSelection;
}

/** A `Boundary` whose servers are not resolved yet. */
export interface PlannedBoundary {
  sides: Side[];
  restWithout?: number[];
  direction: Direction;
}

export type NetworkOperation =
  | { op: "impose"; rule: number; boundary: PlannedBoundary; effect: Effect; cutsCalls?: boolean }
  | { op: "lift"; rule: number; reset: boolean }
  | { op: "reset"; boundary: PlannedBoundary };

export type NetworkAction = Scheduled & NetworkOperation & { on: "network" };

/** A change in which subscriptions can call which providers. It affects only the analysis. */
export type ReachabilityAction = Scheduled & Pick<RecordOf<"reachable">, "subs" | "ids"> & {
  on: "calls";
  op: "unreachable" | "reachable";
};

export type Action = ClientAction | ServerAction | NetworkAction | ReachabilityAction;

export interface Schedule {
  members: Member[];
  /** The starts before timeline time 0, providers first. */
  warmup: ClientAction[];
  /** In order of `at`. */
  timeline: Action[];
  /** Client ids range from 1 to `lastId`. */
  lastId: number;
}

/** The time of the last action, heals included. */
export function getEndTime({ timeline }: Schedule): number {
  return timeline.at(-1)?.at ?? 0;
}

export function getServerSelections(action: Action): ServerSelection[] {
  if (action.on === "server") return [action.selection];
  if (!("boundary" in action)) return [];
  return action.boundary.sides.flatMap(({ servers }) => servers ?? []);
}
