import type { Cause } from "../../common/causes.ts";
import type { HistoryRecord, RecordOf } from "../../history/records.ts";
import type { Observation, ObservationContext } from "../explanation.ts";
import type { Report } from "../report.ts";
import type { StepAttribution } from "../tracking/step_attribution.ts";
import type { Window } from "../window.ts";
import type { ClientEventLog } from "./client_event_log.ts";
import { ClientSet } from "./findings.ts";
import type { StepTimeline } from "./step_timeline.ts";

const NOTABLE_LAG_MS = 100;
const NO_CONTEXT: ObservationContext = { steps: [], stepRelation: "preceding", activeFaults: [] };

/** Summarizes outages, elections, connection limits and lost sessions from `begin` on. */
export class RegistryObserver {
  readonly #lostSessions = { count: 0, from: Infinity, to: -Infinity, clients: new ClientSet() };
  /** The distinct steps of the lost sessions, that of the earliest first. */
  #sessionLossSteps = new Set<number | undefined>();
  readonly #elections: RecordOf<"election">[] = [];
  readonly #limitRecords: RecordOf<"connection-limit">[] = [];
  readonly #outageReasons = new Set<string>();

  constructor(
    readonly timeline: StepTimeline,
    readonly clientEvents: ClientEventLog,
    readonly attribution: StepAttribution,
  ) {}

  addRecord(record: HistoryRecord): void {
    const { type } = record;
    if (type === "election") this.#elections.push(record);
    if (type === "connection-limit") this.#limitRecords.push(record);
    if (type === "unavailable" && record.reason) this.#outageReasons.add(record.reason);
    if (type !== "session-lost" || record.ordered) return;
    const { client, lostAt = record.t } = record;
    const sessions = this.#lostSessions;
    const step = this.attribution.findSessionLossStep(client, lostAt) ??
      this.timeline.findLatestFault(lostAt);
    if (lostAt >= sessions.from) this.#sessionLossSteps.add(step);
    else this.#sessionLossSteps = new Set([step, ...this.#sessionLossSteps]);
    sessions.count++;
    sessions.from = Math.min(sessions.from, lostAt);
    sessions.to = Math.max(sessions.to, lostAt);
    sessions.clients.add(client, this.clientEvents.getClient(client)?.group);
  }

  listNotes(allOutages: Window[], { servers }: Report["measures"]): Observation[] {
    const { timeline, timeline: { begin } } = this;
    const notes: Observation[] = [];
    const createContext = (starts: number[], to = starts[starts.length - 1]) => {
      const steps = starts.map((t) => timeline.findLatestFault(t));
      const context = timeline.createRangeContext(starts[0], to, starts.length, steps);
      return { weight: "note" as const, ...context };
    };
    const outages = allOutages.filter(({ from, to }) => to > Math.max(from, begin));
    if (outages.length > 0) {
      const starts = outages.map(({ from }) => Math.max(from, begin)).sort((a, b) => a - b);
      notes.push({
        code: "outage",
        count: outages.length,
        durationMs: Math.round(servers.unavailable.seconds * 1000),
        reasons: [...this.#outageReasons],
        ...createContext(starts, outages[outages.length - 1].to),
      });
    }
    for (const [setting, records] of Map.groupBy(this.#limitRecords, ({ setting }) => setting)) {
      const servers = [...new Set(records.map(({ server }) => server))];
      const context = createContext(records.map(({ t }) => t));
      notes.push({ code: "connection-limit", setting, servers, ...context });
    }
    const { count, from, to, clients } = this.#lostSessions;
    if (count > 0) {
      const context = timeline.createRangeContext(from, to, count, [...this.#sessionLossSteps]);
      const data = { count, clients: clients.toCount() };
      notes.push({ code: "sessions-lost", weight: "note", ...data, ...context });
    }
    const [elections, last] = [this.#elections, this.#elections.at(-1)];
    if (last) {
      const context = createContext(elections.map(({ t }) => t));
      notes.push({ code: "election", count: elections.length, leader: last.server, ...context });
    }
    return notes;
  }
}

/** `steps` is undefined if the run ended in warm-up. */
export function listCrashes(deaths: RecordOf<"server-died">[], steps?: StepTimeline) {
  const last = deaths.at(-1);
  if (!last) return [];
  const crashes = deaths.map(({ server, exit }) => ({ server, exit }));
  const context = steps?.createRangeContext(deaths[0].t, last.t, deaths.length) ?? NO_CONTEXT;
  return [{ code: "server-crashed", weight: "problem", crashes, ...context } as const];
}

export function listLockViolations({ lock }: Report["measures"], timeline: StepTimeline) {
  const violations: Observation[] = [];
  const createContext = (at: number, count: number) => ({
    weight: "problem" as const,
    ...timeline.createRangeContext(timeline.begin + at, timeline.begin + at, count),
  });
  if (lock?.firstLostUpdate) {
    const { lostUpdates: count, firstLostUpdate: first } = lock;
    const context = createContext(first.by.wroteAt, count);
    violations.push({ code: "lock-lost-update", count, first, ...context });
  }
  if (lock?.firstOverlap) {
    const { overlaps: count, firstOverlap: first } = lock;
    const context = createContext(first.holds[1].from, count);
    violations.push({ code: "lock-overlap", count, first, ...context });
  }
  return violations;
}

/** The problems are the first of `causes` and a lag above `maxLag`. A lower lag is a note. */
export function observeValidity(causes: Cause[], generator: Report["generator"], maxLag: number) {
  const { lag: { p99, max }, connectRetries: count } = generator;
  const problem = { weight: "problem" as const, ...NO_CONTEXT };
  const note = { weight: "note" as const, ...NO_CONTEXT };
  const problems = causes.slice(0, 1).map(({ reason }): Observation => (
    { code: "run-invalid", reason: reason.split("\n")[0].replace(/:$/, ""), ...problem }
  ));
  const notes: Observation[] = [];
  if (max !== null) {
    if ((p99 ?? 0) > maxLag) problems.push({ code: "generator-lag", maxMs: max, ...problem });
    else if (max >= NOTABLE_LAG_MS) notes.push({ code: "generator-lag", maxMs: max, ...note });
  }
  if (count) notes.push({ code: "connect-retries", count, ...note });
  return { problems, notes };
}
