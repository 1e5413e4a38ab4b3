import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import type { Reading } from "../metrics/reading.ts";
import { getOverlapMs, isInWindow, type Window } from "../window.ts";
import { roundToThousandths } from "./host_load.ts";

/** Converts one server's cumulative CPU readings into the usage between readings. */
export class CpuMeter {
  #readAt?: number;
  #total = 0;

  /** The first reading has an empty window. */
  addReading(t: number, total: number): Window & { seconds: number } {
    // A lower reading comes from a new process.
    const seconds = total >= this.#total ? total - this.#total : total;
    const from = this.#readAt ?? t;
    this.#readAt = t;
    this.#total = total;
    return { from, to: t, seconds };
  }
}

/** The health counters within one window. */
class HealthTotals {
  elections = 0;
  lostSessions = 0;
  outageMs = 0;
  cpuSeconds = 0;
  /** Whether two readings of some server's CPU time enclose a part of the window. */
  cpuSampled = false;
  outstanding: number | null = null;

  constructor(readonly window: Window) {}
}

export interface HealthMetrics {
  servers: {
    deaths: number;
    elections: number;
    unavailable: { seconds: number };
    outstanding: { max: number | null };
    /** Null if a server's process is not visible: in a container, or on an existing cluster. */
    cpu: { seconds: number | null };
  };
  /** Null if some client does not report a lost session. */
  sessions: { lost: number | null };
  /** Distinct entries in the registry that the run did not create. */
  foreign: { count: number };
}

/** One server's last status and its resource usage. */
export interface ServerSummary {
  role: string;
  serving?: boolean;
  /** At the end of the run. */
  counters: Record<string, number>;
  /** Summed over its restarts. Null if its process is not visible. */
  cpuSeconds: number | null;
  peakMemoryBytes: number | null;
}

/** The registry's crashes, elections, outages, queues, CPU time and lost sessions. */
export class ServerHealth {
  readonly deaths: RecordOf<"server-died">[] = [];
  /** The outages that have ended, warm-up included, in ascending order of `to`. */
  readonly outages: Window[] = [];
  readonly servers: Record<string, ServerSummary> = Object.create(null);
  readonly #meters = new Map<string, CpuMeter>();
  readonly #serversSeenServing = new Set<string>();
  readonly #foreignEntries = new Set<string>();
  readonly #seen = { election: false, externalServer: false, unverifiedSession: false };
  /** For each server: the process and the time of its last CPU reading. */
  readonly #lastReadings = new Map<string, { incarnation?: number; t: number }>();
  #windows?: Map<Window, HealthTotals>;
  /** Updates that arrived before `setWindows`. */
  readonly #pendingUpdates: ((totals: HealthTotals) => void)[] = [];
  #unavailableSince?: number;
  #end = Infinity;
  #endedInOutage = false;

  constructor(readonly clientsOmitSessions = false) {}

  /** Whether some lost sessions may be missing from the history. */
  get hasUnreportedSessions(): boolean {
    return this.clientsOmitSessions || this.#seen.unverifiedSession;
  }

  /** Declares every later `window` argument, so that only totals need be kept. */
  setWindows(windows: Window[]): void {
    this.#windows = new Map(windows.map((window) => [window, new HealthTotals(window)]));
    for (const update of this.#pendingUpdates.splice(0)) this.#updateTotals(update);
  }

  addRecord(record: HistoryRecord): void {
    const { t } = record;
    switch (record.type) {
      case "server":
        return this.#onSample(record);
      case "server-died":
        return void this.deaths.push(record);
      case "election":
        this.#seen.election = true;
        return this.#updateTotalsAt(t, (totals) => totals.elections++);
      case "session-lost":
        if (record.ordered) return;
        return this.#updateTotalsAt(record.lostAt ?? t, (totals) => totals.lostSessions++);
      case "foreign":
        return void this.#foreignEntries.add(`${record.service}/${record.entry}`);
      case "session-unverified":
        return void (this.#seen.unverifiedSession = true);
      case "unavailable":
        return void (this.#unavailableSince ??= record.since ?? t);
      case "available":
      case "end": {
        const from = this.#unavailableSince;
        if (from !== undefined) {
          const outage = { from, to: t };
          this.outages.push(outage);
          this.#updateTotals((totals) => totals.outageMs += getOverlapMs(outage, totals.window));
        }
        this.#unavailableSince = undefined;
        if (record.type !== "end") return;
        this.#end = t;
        this.#endedInOutage = from !== undefined;
      }
    }
  }

  /** Crashes count from `deathsFrom`, which by default includes warm-up. */
  getMetrics(window: Window, deathsFrom = -Infinity): HealthMetrics {
    const totals = this.#windows?.get(window) ?? new HealthTotals(window);
    const isCpuKnown = this.#meters.size > 0 && this.#serversSeenServing.isSubsetOf(this.#meters);
    return {
      servers: {
        deaths: this.deaths.filter(({ t }) => t >= deathsFrom && t < window.to).length,
        elections: totals.elections,
        unavailable: { seconds: Math.round(totals.outageMs) / 1000 },
        outstanding: { max: totals.outstanding },
        cpu: { seconds: isCpuKnown ? roundToThousandths(totals.cpuSeconds) : null },
      },
      sessions: { lost: this.hasUnreportedSessions ? null : totals.lostSessions },
      foreign: { count: this.#foreignEntries.size },
    };
  }

  /** The reading is not `sampled` if the metric could only have been 0. */
  readMetric(name: string, window: Window, hasFrom: boolean, hasClients: boolean): Reading {
    const { servers, sessions } = this.getMetrics(window, hasFrom ? window.from : undefined);
    const hasStarted = window.from < this.#end;
    const monitoredCount = hasStarted ? Object.keys(this.servers).length : 0;
    // An outage that is open at the end of the run is assumed to last until `window.to`.
    const openOutageMs = this.#endedInOutage
      ? Math.max(0, window.to - Math.max(window.from, this.#end))
      : 0;
    const outageSeconds = Math.round(servers.unavailable.seconds * 1000 + openOutageMs) / 1000;
    const [value, sampled] = ({
      "servers.deaths": [servers.deaths, monitoredCount > 0 && !this.#seen.externalServer],
      // A registry that elects leaders always records its first election.
      "servers.elections": [servers.elections, hasStarted && this.#seen.election],
      "servers.unavailable.seconds": [outageSeconds, monitoredCount > 0],
      "servers.outstanding.max": [servers.outstanding.max, servers.outstanding.max !== null],
      "servers.cpu.seconds": [
        servers.cpu.seconds,
        Boolean(this.#windows?.get(window)?.cpuSampled) && servers.cpu.seconds !== null,
      ],
      // Clients report their own sessions, so this needs no monitored server.
      "sessions.lost": [sessions.lost, hasStarted && hasClients],
    } as Record<string, [number | null, boolean]>)[name];
    return { value, sampled: sampled || Boolean(value) };
  }

  #onSample(record: RecordOf<"server">): void {
    const { t, server, role, serving, counters, queueSamples, incarnation, external } = record;
    if (external) this.#seen.externalServer = true;
    const { cpuSeconds, memoryBytes, outstanding } = counters;
    const summary = this.servers[server] ??= {
      role,
      counters,
      cpuSeconds: null,
      peakMemoryBytes: null,
    };
    Object.assign(summary, { role, serving, counters });
    if (serving) this.#serversSeenServing.add(server);
    if (memoryBytes) summary.peakMemoryBytes = Math.max(summary.peakMemoryBytes ?? 0, memoryBytes);
    if (outstanding !== undefined) {
      const samples = queueSamples ? [...queueSamples, [t, 0]] : [[t, outstanding]];
      for (const [at, length] of samples) {
        this.#updateTotalsAt(at, (totals) => {
          totals.outstanding = Math.max(totals.outstanding ?? 0, length);
        });
      }
    }
    if (cpuSeconds === undefined) return;
    const previous = this.#lastReadings.get(server);
    const meter = this.#meters.getOrInsertComputed(server, () => new CpuMeter());
    // A new process counts from 0, even if its first reading exceeds its predecessor's last.
    if (previous && previous.incarnation !== incarnation) meter.addReading(previous.t, 0);
    this.#lastReadings.set(server, { incarnation, t });
    const usage = meter.addReading(t, cpuSeconds);
    summary.cpuSeconds = roundToThousandths((summary.cpuSeconds ?? 0) + usage.seconds);
    if (usage.from === t) return;
    this.#updateTotals((totals) => {
      const overlapMs = getOverlapMs(usage, totals.window);
      totals.cpuSampled ||= overlapMs > 0;
      totals.cpuSeconds += usage.seconds * overlapMs / (usage.to - usage.from);
    });
  }

  /** Updates only the totals whose window contains `t`. */
  #updateTotalsAt(t: number, update: (totals: HealthTotals) => void): void {
    this.#updateTotals((totals) => isInWindow(totals.window, t) && update(totals));
  }

  #updateTotals(update: (totals: HealthTotals) => void): void {
    if (this.#windows) this.#windows.forEach(update);
    else this.#pendingUpdates.push(update);
  }
}
