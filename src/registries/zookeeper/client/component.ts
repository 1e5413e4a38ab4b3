import type { Timer } from "../../../client/timers.ts";
import { Code } from "../wire/protocol.ts";
import type { Session } from "../wire/session.ts";

/** A registration, watcher or lock that shares its client's session. */
export interface ClientComponent {
  onConnected(isNewSession: boolean): void;
  onWatchEvent(type: number, path: string): void;
}

/** Delays each reconnect notification to `component` by `delayMs`, as a retry timer does. */
export class DelayedRecovery implements ClientComponent {
  #started = false;
  #isNewSession = false;
  #timer?: Timer;

  constructor(
    readonly component: ClientComponent,
    readonly session: Session,
    readonly delayMs: number,
  ) {}

  onConnected(isNewSession: boolean): void {
    this.#isNewSession ||= isNewSession;
    this.#timer?.cancel();
    if (this.#started) {
      this.#timer = this.session.host.schedule(this.delayMs, () => this.#recover());
    } else this.#recover();
    this.#started = true;
  }

  onWatchEvent(type: number, path: string): void {
    this.component.onWatchEvent(type, path);
  }

  #recover(): void {
    if (!this.session.connected) return;
    this.component.onConnected(this.#isNewSession);
    this.#isNewSession = false;
  }
}

/** Calls `restart`, with exponential back-off, after a server returns an unexpected error. */
export class TaskRetry {
  #failureCount = 0;
  isScheduled = false;

  constructor(readonly session: Session, readonly restart: () => void) {}

  /** Resets the back-off. Call it when the task completes. */
  reset(): void {
    this.#failureCount = 0;
  }

  /** Returns true if `code` is an error. Connection loss needs no timer: a reconnect restarts. */
  handleError(code: number): boolean {
    if (code === Code.ok || code === Code.noNode || code === Code.nodeExists) return false;
    if (code !== Code.connectionLoss) this.schedule();
    return true;
  }

  /** Calls `handleError`. Returns true if a reconnect or a retry will restart the task. */
  shouldAbandon(code: number): boolean {
    return !this.session.connected || this.handleError(code) || this.isScheduled;
  }

  schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    this.session.scheduleRetry(this.#failureCount++, () => {
      this.isScheduled = false;
      if (this.session.connected) this.restart();
    });
  }
}
