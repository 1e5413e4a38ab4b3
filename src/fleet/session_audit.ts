import type { SessionHandle, SessionState } from "../client/client_driver.ts";
import type { Clock } from "../common/time.ts";

/** A running or paused client. */
export interface SessionOwner {
  readonly sessions: readonly SessionHandle[];
  /** `lostAt` is given if the loss precedes the call. */
  recordSessionLoss(ordered: boolean, lostAt?: number): void;
  recordUnverifiedSession(): void;
}

interface OwnedSession {
  owner: SessionOwner;
  session: SessionHandle;
}

interface AuditEntry {
  /** An `expire` step is ending the session, or has ended it. */
  ordered?: boolean;
  recorded?: boolean;
  /** Its client has reported the loss. */
  reportedByClient?: boolean;
  unverifiable?: boolean;
}

const MIN_INTERVAL_MS = 200;
const MAX_INTERVAL_MS = 2000;
/** The interval between two rounds, as a multiple of the duration of the first. */
const INTERVAL_FACTOR = 4;
/** The time that a stopping client has to confirm that it closed the session itself. */
const CLOSE_CONFIRMATION_MS = 250;

/**
 * Records each lost session of one worker once: when the servers no longer hold it, or when its
 * client reports the loss. It inspects only sessions whose renewal is overdue.
 */
export class SessionAudit {
  /** The time, in whole milliseconds, before which a round skips each owner. */
  readonly #owners = new Map<SessionOwner, number>();
  readonly #entries = new WeakMap<SessionHandle, AuditEntry>();
  #ownerlessSessions: (OwnedSession & { ownerEndedAt: number })[] = [];
  #serverStartedAt = -Infinity;
  #timer?: ReturnType<typeof setTimeout>;
  #serversFaulted = false;
  #stopped = false;

  constructor(readonly clock: Pick<Clock, "now">) {}

  start(): void {
    this.#timer = setTimeout(() => this.#runRound(), MIN_INTERVAL_MS);
  }

  /** Call at the end of the run, before the clients close their sessions. */
  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    for (const { owner, session } of this.#findOverdue({ checkAll: true })) {
      if (this.#getEntry(session).unverifiable) owner.recordUnverifiedSession();
    }
  }

  addOwner(owner: SessionOwner): void {
    this.#owners.set(owner, 0);
  }

  /** Call when `owner` stops or crashes. A session that expires after that is not lost. */
  removeOwner(owner: SessionOwner): void {
    this.#owners.delete(owner);
    const ownerEndedAt = this.clock.now();
    for (const session of owner.sessions) {
      const mayBeLost = session.renewedAt < this.#serverStartedAt ||
        ownerEndedAt - session.renewedAt >= session.timeoutMs;
      if (!mayBeLost || this.#getEntry(session).recorded) continue;
      if (this.#ownerlessSessions.push({ owner, session, ownerEndedAt }) > 1) continue;
      setTimeout(() => this.#inspectOwnerlessSessions());
    }
  }

  /** A server that `starts` without its data has lost sessions that are not overdue. */
  noteServerStep(starts: boolean): void {
    this.#serversFaulted = true;
    if (starts) this.#serverStartedAt = this.clock.now();
  }

  /** Marks the sessions of `owner` as ended by `expire`. The result undoes that. */
  markOrdered(owner: SessionOwner): () => void {
    const entries = owner.sessions.map((session) => this.#getEntry(session))
      .filter(({ ordered }) => !ordered);
    for (const entry of entries) entry.ordered = true;
    return () => entries.forEach((entry) => entry.ordered = false);
  }

  /** The client has reported a loss. A real client does not identify the session. */
  noteReportedLoss(owner: SessionOwner, ordered: boolean): void {
    const candidates = owner.sessions.filter((session) =>
      !this.#getEntry(session).reportedByClient
    );
    const session = candidates.find((candidate) => this.#getEntry(candidate).recorded) ??
      candidates.toSorted((a, b) => a.renewedAt - b.renewedAt).at(0);
    const entry = session ? this.#getEntry(session) : {};
    if (!entry.recorded) owner.recordSessionLoss(entry.ordered ?? ordered);
    entry.recorded = entry.reportedByClient = true;
  }

  #getEntry(session: SessionHandle): AuditEntry {
    return this.#entries.getOrInsertComputed(session, () => ({}));
  }

  /** Servers that a step has made unreachable expire no session, but overloaded ones may. */
  #isUnverifiable(state: SessionState): boolean {
    return state === "unverifiable" || state === "unreachable" && !this.#serversFaulted;
  }

  #findOverdue({ checkAll = false } = {}): OwnedSession[] {
    const now = this.clock.now();
    const candidates: OwnedSession[] = [];
    this.#owners.forEach((skipUntil, owner) => {
      if (now < skipUntil && !checkAll) return;
      const { sessions } = owner;
      // The limit covers a new session whose timeout is shorter than that of the known ones.
      let nextDeadline = sessions.length > 0 ? now + MAX_INTERVAL_MS : now;
      for (const session of sessions) {
        const deadline = session.renewedAt + session.timeoutMs;
        nextDeadline = Math.min(nextDeadline, deadline);
        if (now >= deadline && !this.#getEntry(session).recorded) {
          candidates.push({ owner, session });
        }
      }
      this.#owners.set(owner, Math.floor(nextDeadline));
    });
    return candidates;
  }

  async #runRound(): Promise<void> {
    const startedAt = this.clock.now();
    await inspectOwnedSessions(this.#findOverdue(), ({ owner, session }, state) => {
      this.#getEntry(session).unverifiable = this.#isUnverifiable(state);
      // The client may have ended the session itself during the inspection.
      const held = this.#owners.has(owner) && owner.sessions.includes(session);
      if (state === "expired" && held) this.#recordLoss({ owner, session });
    });
    if (this.#stopped) return;
    const scaledMs = INTERVAL_FACTOR * (this.clock.now() - startedAt);
    const intervalMs = Math.min(MAX_INTERVAL_MS, Math.max(MIN_INTERVAL_MS, scaledMs));
    this.#timer = setTimeout(() => this.#runRound(), intervalMs);
  }

  #inspectOwnerlessSessions(): Promise<void> {
    return inspectOwnedSessions(this.#ownerlessSessions.splice(0), (candidate, state) => {
      if (this.#isUnverifiable(state)) candidate.owner.recordUnverifiedSession();
      if (state !== "expired") return;
      setTimeout(() => this.#recordLoss(candidate, candidate.ownerEndedAt), CLOSE_CONFIRMATION_MS);
    });
  }

  #recordLoss({ owner, session }: OwnedSession, lostAt?: number): void {
    const entry = this.#getEntry(session);
    if (entry.recorded || session.closed || this.#stopped) return;
    entry.recorded = true;
    owner.recordSessionLoss(entry.ordered ?? false, lostAt);
  }
}

async function inspectOwnedSessions<T extends OwnedSession>(
  candidates: T[],
  onState: (candidate: T, state: SessionState) => void,
): Promise<void> {
  const batches = Map.groupBy(candidates, ({ session }) => session.inspector);
  await Promise.all([...batches].map(async ([inspector, batch]) => {
    const states = await inspector.inspectSessions(batch.map(({ session }) => session.key));
    batch.forEach((candidate, index) => onState(candidate, states[index]));
  }));
}
