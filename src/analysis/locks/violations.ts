import { isOverlapping, type Window } from "../window.ts";

export interface Holder {
  contender: number;
  group: string;
}

/** Two concurrent holds of one lock, in order of acquisition. */
export interface Overlap {
  lock: string;
  holds: [Hold, Hold];
}

/** `to` is null if the hold was open at the end of the run. */
type Hold = Holder & { from: number; to: number | null };

/** Tracks the holders of one lock, and counts the pairs of holds that overlap. */
export class LockHolds {
  overlaps = 0;
  first?: Overlap;
  /** By turn, in order of acquisition. */
  readonly open = new Map<number, Hold>();

  constructor(readonly lock: string, readonly window: Window) {}

  acquire(turn: number, { contender, group }: Holder, t: number): void {
    this.open.set(turn, { contender, group, from: t, to: null });
  }

  release(turn: number, t: number): void {
    const hold = this.open.get(turn);
    if (hold) hold.to = t;
    this.#close(turn, t);
  }

  end(t: number): void {
    for (const turn of this.open.keys()) this.#close(turn, t);
  }

  /** A pair is counted when its first hold ends, since the overlap is known then. */
  #close(turn: number, t: number): void {
    const hold = this.open.get(turn);
    if (!hold) return;
    let acquiredEarlier = true;
    for (const other of this.open.values()) {
      if (other === hold) {
        acquiredEarlier = false;
        continue;
      }
      const holds: Overlap["holds"] = acquiredEarlier ? [other, hold] : [hold, other];
      const since = holds[1].from;
      if (!isOverlapping(this.window, { from: since, to: t })) continue;
      this.overlaps++;
      if (since < (this.first?.holds[1].from ?? Infinity)) this.first = { lock: this.lock, holds };
    }
    this.open.delete(turn);
  }
}

type Update = Holder & { readAt: number; wroteAt: number; value: number };

/** `by` read the protected counter before `lost` wrote it, and wrote it afterwards. */
export interface LostUpdate {
  lock: string;
  lost: Update;
  by: Update;
}

/** The updates that are missing from one value of the counter. */
interface Losses {
  count: number;
  first?: LostUpdate;
}

interface Read {
  holder: Holder;
  at: number;
  losses: Losses;
  writesBefore: number;
  /** The first write after this read. */
  firstMissed?: Update;
}

/**
 * Finds the updates that are missing from the counter that one lock protects. A value lacks what the
 * value that its writer read lacked, and every write since that read. Losses are therefore tracked
 * per value: a running total would be wrong, since one stale write can undo another's damage.
 */
export class LockUpdates {
  /** The current value's: updates before `window.to` that were overwritten from `window.from` on. */
  losses: Losses = { count: 0 };
  readonly #reads = new Map<number, Read>();
  /** The number of writes accepted before `window.to`. */
  #writes = 0;

  constructor(readonly lock: string, readonly window: Window) {}

  read(turn: number, holder: Holder, at: number): void {
    this.#reads.set(turn, { holder, at, losses: this.losses, writesBefore: this.#writes });
  }

  /** Call only for an accepted write. */
  write(turn: number, value: number, t: number): void {
    const read = this.#reads.get(turn);
    if (!read) return;
    const { contender, group } = read.holder;
    const update = { contender, group, readAt: read.at, wroteAt: t, value };
    const erased = t >= this.window.from ? this.#writes - read.writesBefore : 0;
    const lost = read.firstMissed;
    this.losses = erased === 0 || !lost ? read.losses : {
      count: read.losses.count + erased,
      first: read.losses.first ?? { lock: this.lock, lost, by: update },
    };
    if (t < this.window.to) this.#writes++;
    for (const other of this.#reads.values()) other.firstMissed ??= update;
  }

  release(turn: number): void {
    this.#reads.delete(turn);
  }
}
