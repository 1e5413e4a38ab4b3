import type { Host } from "../../../client/host.ts";
import { getProviderAddress } from "../../../client/provider_address.ts";
import type { DatagramFlow } from "../../../network/datagram_flow.ts";
import { readUint } from "../../../protocols/framing.ts";
import { encodeUpdate, type RecordChange, toDeletions } from "../wire/messages.ts";
import type { SrvEntry } from "../wire/zone.ts";
import { SERVER_INDEX } from "./resolver.ts";
import type { ComponentContext, Listing } from "./service_lookup.ts";

function encodeUint32s(...numbers: number[]): Uint8Array {
  const datagram = new Uint8Array(4 * numbers.length);
  numbers.forEach((n, i) => datagram.set([n >>> 24, n >>> 16, n >>> 8, n], 4 * i));
  return datagram;
}

/** The checker's state for one provider, derived only from health-check responses. */
export class HealthCheckTarget {
  readonly flow: DatagramFlow;
  /** A check fails if it has no response when the next is due. */
  consecutiveFailures = 0;
  /** From the latest response to a periodic check. */
  revision?: number;
  #lastSequence = 0;
  /** The sequence number of the periodic check, until its response arrives. */
  #pendingSequence?: number;
  #confirmation?: { sequence: number; onConfirmed(entry: SrvEntry): void };

  constructor(readonly id: number, host: Host, getEntry: () => SrvEntry) {
    // The provider's end responds with the check's sequence number, its revision and its weight.
    this.flow = host.openObserverFlow(SERVER_INDEX, (check) => {
      const { revision, weight } = getEntry();
      this.flow.send(encodeUint32s(readUint(check, 0, 4), revision, weight));
    }, (response) => this.#onResponse(response));
  }

  /** Returns `consecutiveFailures` as of before this check, whose response can reset it at once. */
  sendCheck(): number {
    const failureCount = this.#pendingSequence === undefined ? 0 : ++this.consecutiveFailures;
    this.#pendingSequence = ++this.#lastSequence;
    this.flow.sendBack(encodeUint32s(this.#lastSequence));
    return failureCount;
  }

  /** Sends an extra check. A missing response does not count as a failure. */
  confirm(onConfirmed: (entry: SrvEntry) => void): void {
    this.#confirmation = { sequence: ++this.#lastSequence, onConfirmed };
    this.flow.sendBack(encodeUint32s(this.#lastSequence));
  }

  #onResponse(response: Uint8Array): void {
    const [sequence, revision] = [readUint(response, 0, 4), readUint(response, 4, 4)];
    if (sequence === this.#pendingSequence) {
      this.#pendingSequence = undefined;
      this.consecutiveFailures = 0;
      this.revision = revision;
    } else if (sequence === this.#confirmation?.sequence) {
      const weight = readUint(response, 8, 4);
      this.#confirmation.onConfirmed({ address: getProviderAddress(this.id), revision, weight });
    }
  }
}

/** This many fit into one message for any service name. */
const MAX_CHANGES_PER_UPDATE = 400;

/**
 * The health checker of one service in one worker process. It runs on the server's machine, and
 * changes only the records of its own targets, so the workers need no coordination.
 */
export class HealthChecker {
  readonly #targets = new Map<number, HealthCheckTarget>();
  readonly #changes: RecordChange[] = [];
  /**
   * The targets that reached `checkFailures` in this round. The response to the round's own check
   * can reset `consecutiveFailures` before the listing arrives.
   */
  readonly #newlyFailed = new Set<HealthCheckTarget>();
  #dueAt: number;
  #isReading = false;

  constructor(readonly context: ComponentContext) {
    const { host, settings } = context;
    this.#dueAt = host.now() + settings.checkEvery * host.random();
    this.#scheduleRound();
  }

  /** Replaces an earlier incarnation with the same id. Targets are never removed. */
  addTarget(target: HealthCheckTarget): void {
    this.#targets.set(target.id, target);
  }

  #scheduleRound(): void {
    const { host, settings: { checkEvery } } = this.context;
    // Missed rounds are skipped, since their checks would time out at once.
    while (this.#dueAt < host.now() + checkEvery / 2) this.#dueAt += checkEvery;
    host.schedule(this.#dueAt - host.now(), () => this.#runRound());
  }

  #runRound(): void {
    const { lookup, resolver, settings } = this.context;
    this.#scheduleRound();
    this.#newlyFailed.clear();
    for (const target of this.#targets.values()) {
      if (target.sendCheck() === settings.checkFailures) this.#newlyFailed.add(target);
    }
    if (this.#isReading) return;
    this.#isReading = true;
    lookup.resolve(resolver, (listing) => {
      this.#isReading = false;
      if (listing) this.#reconcile(listing);
    });
  }

  #reconcile({ entries }: Listing): void {
    for (const target of this.#targets.values()) {
      const listed = entries.get(target.id) ?? [];
      const deletionDue = this.#newlyFailed.has(target) && listed.length > 0;
      if (deletionDue || target.consecutiveFailures >= this.context.settings.checkFailures) {
        this.#enqueue(toDeletions(listed));
      } else if (listed.length !== 1 || listed[0].revision !== target.revision) {
        // The provider may have deregistered since its last response, and must not be restored.
        target.confirm((entry) => {
          const others = listed.filter(({ revision }) => revision !== entry.revision);
          this.#enqueue(toDeletions(others));
          if (others.length === listed.length) this.#enqueue([{ op: "add", entry }]);
        });
      }
    }
  }

  /** Batches the changes of one timer tick. The next round repeats a lost change. */
  #enqueue(changes: RecordChange[]): void {
    if (changes.length === 0) return;
    if (this.#changes.length === 0) this.context.host.schedule(0, () => this.#flush());
    this.#changes.push(...changes);
  }

  #flush(): void {
    const { lookup, resolver, settings } = this.context;
    while (this.#changes.length > 0) {
      const changes = this.#changes.splice(0, MAX_CHANGES_PER_UPDATE);
      resolver.send(encodeUpdate(lookup.name, settings.ttl, changes), () => {});
    }
  }
}
