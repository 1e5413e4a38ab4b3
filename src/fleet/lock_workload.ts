import type { Lock } from "../client/client_driver.ts";
import type { Host } from "../client/host.ts";
import type { RecordBuffer } from "../client/record_buffer.ts";
import type { Timer } from "../client/timers.ts";
import type { LockSettings } from "../model/group.ts";

/** How long a stopping process waits for the registry to confirm its release. */
const RELEASE_TIMEOUT_MS = 2000;

export interface ContenderSpec extends LockSettings {
  id: number;
  group: string;
  host: Host;
  lockRecipe: Lock;
}

/** Shared by the contenders of one lock. */
export interface LockState {
  counter: FencedCounter;
  records: RecordBuffer;
  /** The number of turns that have started. A turn is one cycle from request to release. */
  turnCount: number;
  removeContender(contender: Contender): void;
}

/**
 * Repeatedly acquires a lock, reads the counter, waits for `hold`, writes the incremented value and
 * releases. A holder never checks that it still holds the lock. Records carry the actual time, not
 * the due time, so that their order is the order of the counter's operations.
 */
export class Contender {
  #state: "idle" | "waiting" | "holding" | "exited" = "idle";
  #releasing = false;
  #turn = 0;
  #timer?: Timer;
  #paused = false;
  #retired = false;
  #onStopped?: () => void;

  constructor(readonly spec: ContenderSpec, readonly lockState: LockState) {}

  get isActiveHolder(): boolean {
    return this.#state === "holding" && !this.#paused;
  }

  /** The wait starts now, even if the previous release is still unconfirmed. */
  requestLock(): void {
    this.#state = "waiting";
    this.#turn = ++this.lockState.turnCount;
    this.#recordWait();
    if (!this.#releasing) this.#acquire();
  }

  /** Starts no further turn. A holder completes its turn, and a waiter withdraws. */
  retire(cause: "end" | "stop" = "end"): void {
    if (this.#paused || this.#retired) return;
    this.#retired = true;
    if (this.#state === "holding") return;
    const acquirePending = this.#state === "waiting" && !this.#releasing;
    this.#endWait(cause);
    this.#state = "idle";
    this.#timer?.cancel();
    if (acquirePending) this.#release();
    this.#exitAfterRelease();
  }

  /** Retires, and calls `onStopped` when the client may be stopped. */
  stop(onStopped: () => void): void {
    this.#onStopped = onStopped;
    this.retire("stop");
  }

  /** Ends the recorded wait only: time spent paused does not count as waiting for the lock. */
  pause(): void {
    this.#endWait("pause");
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    if (this.#state === "waiting") this.#recordWait();
  }

  crash(): void {
    this.#endWait("crash");
    if (this.#state === "holding") this.#endHold("crash");
    this.#exit();
  }

  get #turnKey(): { lock: string; turn: number } {
    return { lock: this.spec.lock, turn: this.#turn };
  }

  #recordWait(): void {
    const { id: contender, group } = this.spec;
    this.lockState.records.write({ type: "lock-wait", ...this.#turnKey, contender, group });
  }

  #endWait(cause: string): void {
    if (this.#state !== "waiting" || this.#paused) return;
    this.lockState.records.write({ type: "lock-withdraw", ...this.#turnKey, cause });
  }

  #endHold(cause: string): void {
    this.lockState.records.write({ type: "lock-release", ...this.#turnKey, cause });
  }

  #acquire(): void {
    this.spec.lockRecipe.acquire((token) => this.#state === "waiting" && this.#onAcquired(token));
  }

  #onAcquired(token: number): void {
    const { id: contender, group, host, hold, rest } = this.spec;
    const { counter, records } = this.lockState;
    this.#state = "holding";
    records.write({ type: "lock-take", ...this.#turnKey, contender, group, token });
    const value = counter.read(token);
    records.write({ type: "lock-read", ...this.#turnKey, value, fenced: counter.fencing });
    this.#timer = host.schedule(hold, () => {
      const accepted = counter.write(value + 1, token);
      records.write({ type: "lock-write", ...this.#turnKey, value: value + 1, accepted });
      this.#endHold("done");
      this.#state = "idle";
      this.#release();
      if (this.#retired) this.#exitAfterRelease();
      else this.#timer = host.schedule(rest, () => this.requestLock());
    });
  }

  #release(): void {
    this.#releasing = true;
    this.spec.lockRecipe.release(() => {
      this.#releasing = false;
      if (this.#retired) this.#exit();
      else if (this.#state === "waiting") this.#acquire();
    });
  }

  #exitAfterRelease(): void {
    if (!this.#releasing) return this.#exit();
    this.#timer = this.spec.host.schedule(RELEASE_TIMEOUT_MS, () => this.#exit());
  }

  #exit(): void {
    if (this.#state === "exited") return;
    this.#state = "exited";
    this.#timer?.cancel();
    this.lockState.removeContender(this);
    this.#onStopped?.();
  }
}

/** The counter that a lock protects. It models a database that no fault affects. */
export class FencedCounter {
  #value = 0;
  #highestToken = -Infinity;

  constructor(readonly fencing: boolean) {}

  /** A read also raises the fence, or an older holder could still write after it. */
  read(token: number): number {
    this.#highestToken = Math.max(this.#highestToken, token);
    return this.#value;
  }

  /** Returns whether the write was accepted. The caller has already read with `token`. */
  write(value: number, token: number): boolean {
    if (this.fencing && token < this.#highestToken) return false;
    this.#value = value;
    return true;
  }
}

/** The contenders of one worker, and the counters that they share. */
export class LockWorkload {
  readonly #lockStates = new Map<string, LockState>();
  readonly #contenders = new Set<Contender>();
  #started = false;

  constructor(readonly records: RecordBuffer) {}

  /** A running holder has a write pending. */
  get hasActiveHolder(): boolean {
    return this.#contenders.values().some(({ isActiveHolder }) => isActiveHolder);
  }

  addContender(spec: ContenderSpec): Contender {
    const lockState = this.#lockStates.getOrInsertComputed(spec.lock, () => ({
      counter: new FencedCounter(spec.fencing),
      records: this.records,
      turnCount: 0,
      removeContender: (contender) => this.#contenders.delete(contender),
    }));
    const contender = new Contender(spec, lockState);
    this.#contenders.add(contender);
    if (this.#started) contender.requestLock();
    return contender;
  }

  open(): void {
    this.#started = true;
    for (const contender of this.#contenders) contender.requestLock();
  }

  close(): void {
    for (const contender of this.#contenders) contender.retire();
  }

  /** Stops every contender immediately, at the end of the run. */
  abort(): void {
    for (const contender of this.#contenders) contender.crash();
  }
}
