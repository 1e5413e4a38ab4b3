import type { CauseCode } from "../common/causes.ts";
import type { Deliveries } from "../history/deliveries.ts";
import type { HistoryRecord } from "../history/records.ts";
import type { ClientAction, Member } from "../model/actions.ts";
import type { ClusterAccess } from "../model/cluster_access.ts";
import type { Group } from "../model/group.ts";
import type { ProcessPlan } from "../model/process_plan.ts";
import type { Quorum } from "../model/quorum.ts";
import type { StepCounters } from "../model/step_counters.ts";
import type { Route, SocksRoute } from "../network/proxy.ts";
import type { NetworkChange } from "../network/rule.ts";
import type { Endpoint } from "../network/socket.ts";

/** From warm-up on, a worker sends a batch at least this often. */
export const BATCH_INTERVAL_MS = 200;

/** Returns the fields of `group` that a worker needs. */
export function toGroupSetup(group: Group) {
  const { name, servers, payloadBytes, configKeys, client, contention } = group;
  return { name, servers, payloadBytes, configKeys, client, contention };
}

export type GroupSetup = ReturnType<typeof toGroupSetup>;

/** Marks a network action's position in the timeline. The change is sent when the action fires. */
export interface NetworkPlaceholder {
  on: "network";
  at: number;
  step: number;
}

/** One worker's share of a run. */
export interface Assignment {
  name: string;
  /** Absent on shard 1, which orchestrates the run. */
  shard?: number;
  seed: number;
  clientModule: string;
  endpoints: Endpoint[];
  /** The indexes of the servers that accept clients. */
  clientFacingServers: number[];
  quorum?: Quorum;
  access: ClusterAccess;
  routes: (Route | SocksRoute)[];
  /** If not empty, all `members` are real clients. */
  processes: ProcessPlan[];
  groups: GroupSetup[];
  members: Member[];
  lastId: number;
  warmup: ClientAction[];
  /** Contenders request their locks from `open` until `close`. */
  timeline:
    (ClientAction | NetworkPlaceholder | { on: "locks"; at: number; op: "open" | "close" })[];
}

/** What an adapter process declares in its `hello` message. */
export interface AdapterHandshake {
  group: number;
  name: string;
  horizonMs: number;
  tellsSessionLoss: boolean;
}

export type ToWorker =
  | { type: "assign"; assignment: Assignment; wallClockAtZero: number }
  | { type: "get-time" }
  | { type: "adjust-clock"; byMs: number }
  | { type: "warm-up"; horizonMs: number }
  /** Requests a batch before the next periodic one. */
  | { type: "get-batch" }
  | { type: "begin"; t: number }
  /** `change` is absent if the step could not be applied. */
  | { type: "network"; change?: NetworkChange }
  /** A step has acted on a server or on its links. */
  | { type: "server-step"; starts: boolean }
  /** The new value of `DriverContext.servers`. */
  | { type: "server-order"; servers: number[] }
  | { type: "finish"; shutdownTimeoutMs: number; complete: boolean };

export interface WorkerStatus {
  clients: number;
  connected: number;
  connectRetries: number;
  /** The number of warm-up clients that are not ready yet. */
  notReadyCount: number;
  /** During warm-up: why a real client is not ready. */
  notReadyReason?: string;
  begun: boolean;
  /** Every action has been performed, and no running lock holder has a write pending. */
  done: boolean;
  cpuSeconds: number;
  memoryBytes: number;
  /** By server index. */
  linkBytes: number[];
  replyBytes: number[];
}

export interface Batch {
  /** All but `view` records, which are in `deliveries`. */
  records: HistoryRecord[];
  deliveries: Deliveries;
  /** The watermark: no later batch has a record from before this time. */
  until: number;
  status: WorkerStatus;
}

export type FromWorker =
  | { type: "assigned"; handshakes: AdapterHandshake[] }
  /** A real client or an existing cluster has made the run invalid. */
  | { type: "invalidate"; code: CauseCode; reason: string }
  | { type: "time"; t: number }
  | { type: "batch" } & Batch
  | { type: "finished"; stepCounters: [step: number, StepCounters][] } & Batch;
