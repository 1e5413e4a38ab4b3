import type { Cause, CauseCode } from "../common/causes.ts";
import type { HistoryRecord, RecordOf } from "../history/records.ts";
import { IdSet } from "./tracking/id_collections.ts";

/** Collects the causes that invalidate a run whatever its gates say, and the steps' proofs. */
export class RunValidity {
  /** By step index. A proof that is not `applied` is never replaced. */
  readonly proofs = new Map<number, RecordOf<"proof">>();
  readonly #causes: Cause[] = [];

  addRecord(record: RecordOf<"invalid" | "proof">): void {
    if (record.type === "invalid") {
      const { code = "unspecified", reason, server } = record;
      this.#causes.push({ code: code as CauseCode, reason, ...server && { server } });
    } else if (this.proofs.get(record.step)?.applied !== false) {
      this.proofs.set(record.step, record);
    }
  }

  addDuplicate(type: "begin" | "end"): void {
    const reason = `The history has a second "${type}" record, so it is not that of one run.`;
    this.#causes.push({ code: "history-damaged", reason });
  }

  addTruncation(): void {
    const reason = 'The history is truncated: it has no "end" record.';
    this.#causes.push({ code: "history-truncated", reason });
  }

  listCauses(referenceCause: Cause | undefined, hasBegun: boolean): Cause[] {
    const causes = referenceCause ? [...this.#causes, referenceCause] : this.#causes;
    if (hasBegun || causes.length > 0) return causes;
    const reason = 'The history has no "begin" record: the timeline never started.';
    return [{ code: "history-damaged", reason }];
  }
}

/**
 * Finds the first record that refers to an unknown subscription, provider or watcher. Such a
 * history has lost records, which could have failed a gate.
 */
export class ReferenceCheck {
  cause?: Cause;
  readonly #subscriptions = new IdSet();
  readonly #providers = new IdSet();
  readonly #watchers = new IdSet();

  addRecord(record: HistoryRecord): void {
    const { t, type } = record;
    switch (type) {
      case "subscribe":
        return this.#subscriptions.add(record.sub);
      case "up":
        return this.#providers.add(record.id);
      case "watch":
        return this.#watchers.add(record.consumer);
      case "unsubscribe":
        return this.checkSubscription(t, type, record.sub);
      case "down":
      case "update":
        if (!this.#providers.has(record.id)) this.#report(t, type, `provider ${record.id}`, "up");
        return;
      case "config":
      case "unwatch":
        if (this.#watchers.has(record.consumer)) return;
        return this.#report(t, type, `consumer ${record.consumer}`, "watch");
    }
  }

  /** A `view` may follow its `unsubscribe`, whose `t` is the scheduled time. */
  checkSubscription(t: number, type: string, sub: number): void {
    if (!this.#subscriptions.has(sub)) this.#report(t, type, `subscription ${sub}`, "subscribe");
  }

  #report(t: number, type: string, subject: string, missingType: string): void {
    this.cause ??= {
      code: "history-damaged",
      reason: `The history has lost records: the "${type}" at t = ${t} is for ${subject}, which ` +
        `has no "${missingType}" before it.`,
    };
  }
}
