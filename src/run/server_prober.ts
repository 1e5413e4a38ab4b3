import { setTimeout as sleep } from "node:timers/promises";
import { ExistingServer, MAX_PROBE_WAIT_MS } from "../cluster/server.ts";
import { roundTimestamp } from "../common/time.ts";
import { readChildUsage } from "../process/child_usage.ts";
import type { ClusterCircuitBreaker } from "./circuit_breaker.ts";
import type { Recorder } from "./recorder.ts";
import {
  createUnservedStatus,
  type ProbeResult,
  type ServerStateTracker,
} from "./server_state_tracker.ts";

export const SAMPLE_INTERVAL_MS = 1000;

export interface ProberContext {
  recorder: Recorder;
  signal: AbortSignal;
  breaker?: ClusterCircuitBreaker;
  /** Whether a probe may be sent while the previous one is pending. */
  allowOverlap: boolean;
  getIntervalMs(): number;
  getLinkBytes(): number;
  /** The server's `commitCount` has increased. Called before `tracker` gets the probe. */
  onCommit(t: number): void;
  /** Called after `tracker` has got a probe. */
  onProbe(t: number, silentSince?: number): void;
}

/** Probes one server into its `tracker`, and writes its `server` and `connection-limit` records. */
export class ServerProber {
  /** The queue lengths since the last sample, on a server that reports them. */
  readonly #queueSamples: [t: number, length: number][] = [];
  #commitCount?: number;
  /** When the newest completed probe was sent. */
  #newestSentAt = 0;
  /** The second in which a `connection-limit` record was last written. */
  #limitRecordedSecond?: number;

  constructor(readonly tracker: ServerStateTracker, readonly context: ProberContext) {}

  #sleep(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.context.signal }).catch(() => {});
  }

  /** All probers wake at multiples of `intervalMs`, so that they share this process's wake-ups. */
  #sleepUntilTick(intervalMs: number): Promise<void> {
    return this.#sleep(intervalMs - this.context.recorder.clock.now() % intervalMs + 1);
  }

  /** Resolves after `context.signal` has aborted. */
  async run(): Promise<void> {
    const { signal, recorder: { clock }, allowOverlap, getIntervalMs } = this.context;
    let sampledSecond = -1;
    let sampling: Promise<void> | undefined;
    while (!signal.aborted) {
      const probing = this.#sendProbe().then((result) => this.#handleProbe(result));
      // A starting server may never respond on a connection that it accepted too early.
      const { serving, role } = this.tracker.status;
      const mayOverlap = allowOverlap && !serving && role !== "paused";
      await (mayOverlap ? Promise.race([probing, this.#sleep(MAX_PROBE_WAIT_MS)]) : probing);
      const second = Math.floor(clock.now() / SAMPLE_INTERVAL_MS);
      if (second > sampledSecond && !sampling && !signal.aborted) {
        sampledSecond = second;
        // Not awaited, since a stall that begins while counters are read would go unprobed.
        sampling = this.#recordSample().finally(() => sampling = undefined);
      }
      await this.#sleepUntilTick(getIntervalMs());
    }
    await sampling;
  }

  async #sendProbe(): Promise<ProbeResult> {
    const { clock } = this.context.recorder;
    const { probe, incarnation } = this.tracker.server;
    const sentAt = clock.now();
    const outcome = await probe.getStatus().then((status) => ({ status }), (error) => ({ error }));
    return { ...outcome, sentAt, endedAt: clock.now(), incarnation };
  }

  #handleProbe(result: ProbeResult): void {
    const { tracker, tracker: { server }, context: { recorder, signal, breaker } } = this;
    const { sentAt, endedAt } = result;
    if (signal.aborted || sentAt < this.#newestSentAt) return;
    this.#newestSentAt = sentAt;
    const status = "status" in result ? result.status : createUnservedStatus("silent");
    if (server instanceof ExistingServer) {
      breaker?.recordProbe(server.name, status, sentAt, endedAt);
    }
    const { outstanding, commitCount } = status;
    if (outstanding !== undefined) this.#queueSamples.push([roundTimestamp(endedAt), outstanding]);
    if ((commitCount ?? 0) > (this.#commitCount ?? Infinity)) this.context.onCommit(endedAt);
    this.#commitCount = commitCount;
    const setting = tracker.noteProbe(result);
    const second = Math.floor(endedAt / SAMPLE_INTERVAL_MS);
    if (setting && second !== this.#limitRecordedSecond) {
      this.#limitRecordedSecond = second;
      recorder.record({ type: "connection-limit", server: server.name, setting });
    }
    this.context.onProbe(endedAt, tracker.silentSince);
  }

  async #recordSample(): Promise<void> {
    const { recorder, getLinkBytes } = this.context;
    const { server, status: { role, serving } } = this.tracker;
    const { pid, incarnation } = server;
    const [serverCounters, usage] = await Promise.all([
      serving ? server.probe.getCounters().catch(() => undefined) : undefined,
      pid === undefined ? undefined : readChildUsage(pid).catch(() => undefined),
    ]);
    const samples = this.#queueSamples.splice(0);
    if (serverCounters?.outstanding !== undefined) {
      samples.push([roundTimestamp(recorder.clock.now()), serverCounters.outstanding]);
    }
    const counters = {
      ...serverCounters,
      ...samples.length > 0 && { outstanding: Math.max(...samples.map(([, length]) => length)) },
      ...usage,
      linkBytes: getLinkBytes(),
    };
    const queueSamples = samples.filter(([, length]) => length > 0);
    recorder.record({
      type: "server",
      server: server.name,
      role,
      serving,
      counters,
      ...queueSamples.length > 0 && { queueSamples },
      ...server instanceof ExistingServer ? { external: true } : { incarnation },
    });
  }
}
