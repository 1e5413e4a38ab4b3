import type { Server } from "../cluster/server.ts";
import type { ServerStatus } from "../driver/registry_driver.ts";
import type { ServerOperation, ServerState } from "../model/actions.ts";
import { isClosedByPeer } from "../network/connection_errors.ts";
import { PROBE_TIMEOUT_MS, ProbeTimeoutError } from "../network/probe_request.ts";

/** A timeout that fires this late indicates a stall of this process, not of the server. */
const MAX_TIMER_DELAY_MS = 250;

/** The maximum delay between a reply to a client and its report to the monitor. */
const MAX_REPORT_DELAY_MS = 600;

/** The time that a reset may take to reach a server through the proxy process. */
const MAX_RESET_DELAY_MS = 200;

/** The clients' traffic with one server. */
export interface ClientTraffic {
  /** The cumulative bytes that clients have received from the server. */
  replyBytes: number;
  /** The number of clients that are connected to any server. */
  connectedCount: number;
}

export function createUnservedStatus(role: string): ServerStatus {
  return { role, serving: false };
}

/** The outcome of one probe. */
export type ProbeResult =
  & { sentAt: number; endedAt: number; incarnation: number }
  & ({ status: ServerStatus } | { error: unknown });

/** Derives one server's status from the steps, the probes and the replies to its clients. */
export class ServerStateTracker {
  #status = createUnservedStatus("starting");
  /** The incarnation that reported `#status`. */
  #incarnation = 0;
  #commandedState: ServerState = "running";
  /** The latest process that a step has ended, and its role until it has exited. */
  #ended = { incarnation: 0, role: "down" };
  #resumedAt = -Infinity;
  /** A probe sent before this time may show a connection to the leader that has been reset. */
  #detachedUntil = -Infinity;
  #replyBytes = 0;
  #activeAt = -Infinity;
  #respondedAt = -Infinity;
  #failingSince?: number;
  #hasClients = false;

  /** `maxReplyGapMs` is the longest time for which established sessions may be idle. */
  constructor(readonly server: Server, readonly maxReplyGapMs: number) {}

  get status(): ServerStatus {
    const { running, incarnation } = this.server;
    if (!running) return createUnservedStatus("down");
    if (incarnation <= this.#ended.incarnation) return createUnservedStatus(this.#ended.role);
    if (this.#commandedState !== "running") return createUnservedStatus(this.#commandedState);
    return incarnation === this.#incarnation ? this.#status : createUnservedStatus("starting");
  }

  /** While probes fail: the time since which there has been no sign of activity. */
  get silentSince(): number | undefined {
    return this.#failingSince && Math.max(this.#failingSince, this.#lastActiveAt);
  }

  get #lastActiveAt(): number {
    return Math.max(this.#activeAt, this.#respondedAt, this.#resumedAt);
  }

  /** `state` is the one that `op` leads to. It applies at once, before any probe can show it. */
  noteOperation(op: ServerOperation["op"], state: ServerState, t: number): void {
    this.#commandedState = state;
    if (op === "resume") this.#resumedAt = t;
    if (op !== "stop" && op !== "crash") return;
    const role = op === "stop" ? "stopping" : "down";
    this.#ended = { incarnation: this.server.incarnation, role };
  }

  /** A reset at `t` has broken this follower's connection to its leader. */
  noteDetached(t: number): void {
    this.#status = createUnservedStatus("looking");
    this.#detachedUntil = t + MAX_RESET_DELAY_MS;
  }

  noteTraffic({ replyBytes, connectedCount }: ClientTraffic, t: number): void {
    this.#hasClients = connectedCount > 0;
    if (replyBytes > this.#replyBytes) this.noteActivity(t);
    this.#replyBytes = replyBytes;
  }

  /** The activity may be up to `MAX_REPORT_DELAY_MS` older than `reportedAt`. */
  noteActivity(reportedAt: number): void {
    this.#activeAt = reportedAt - MAX_REPORT_DELAY_MS;
  }

  /** Returns the setting whose connection limit refused the probe, if sessions are being served. */
  noteProbe(result: ProbeResult): string | undefined {
    const { sentAt, endedAt, incarnation } = result;
    // A probe may fall back to another port, whose response shows only that the process runs.
    const timedOut = "error" in result
      ? result.error instanceof ProbeTimeoutError
      : !result.status.serving && endedAt - sentAt >= PROBE_TIMEOUT_MS &&
        incarnation === this.#incarnation;
    const timerWasLate = endedAt - sentAt > PROBE_TIMEOUT_MS + MAX_TIMER_DELAY_MS;
    if (timedOut && this.#lastActiveAt > sentAt) return;
    const refusedBy = "status" in result ? result.status.refusedBy : undefined;
    if ("status" in result && !refusedBy) {
      if (result.status.serving && sentAt < this.#detachedUntil) return;
      this.#detachedUntil = -Infinity;
      this.#status = result.status;
      this.#incarnation = incarnation;
      this.#respondedAt = endedAt;
      this.#failingSince = undefined;
      return result.status.connectionLimit;
    }
    const failingSince = this.#failingSince ??= sentAt;
    if (this.#commandedState === "paused" || timedOut && timerWasLate) return;
    const refused = "status" in result || isClosedByPeer(result.error);
    if (refused && this.#hasClients && endedAt - this.#lastActiveAt < this.maxReplyGapMs) {
      const served = this.#activeAt > failingSince;
      return served ? refusedBy : undefined;
    }
    this.#status = createUnservedStatus("silent");
    this.#incarnation = incarnation;
  }
}
