import { getProviderAddress } from "../../../client/provider_address.ts";
import { scheduleRetry } from "../../../client/retry.ts";
import type { ProviderState } from "../../../model/actions.ts";
import { encodeUpdate, type RecordChange, toDeletions } from "../wire/messages.ts";
import type { SrvEntry } from "../wire/zone.ts";
import type { Cancellable } from "./resolver.ts";
import type { ComponentContext } from "./service_lookup.ts";

/** A provider's record. Once the server has stored it, the provider never verifies it. */
export class Registration {
  entry: SrvEntry;
  /** An update must name each record that it deletes. These may still be in the zone. */
  #staleEntries: SrvEntry[] = [];
  /** A previous incarnation with this address may have left a record of an older revision. */
  #mayHaveInherited: boolean;
  readonly #pendingAcks: (() => void)[];
  #failureCount = 0;
  #pending?: Cancellable;

  constructor(
    readonly context: ComponentContext,
    readonly id: number,
    { revision, weight }: ProviderState,
    onStored: () => void,
  ) {
    this.entry = { address: getProviderAddress(id), revision, weight };
    this.#mayHaveInherited = revision > 0;
    this.#pendingAcks = [onStored];
    this.#store();
  }

  update({ revision, weight }: ProviderState, onStored: () => void): void {
    this.#staleEntries.push(this.entry);
    this.entry = { ...this.entry, revision, weight };
    this.#pendingAcks.push(onStored);
    this.#store();
  }

  /** Makes `settings.attempts` attempts, without further retries. */
  deregister(onResult: (acknowledged: boolean) => void): void {
    this.#send(toDeletions([...this.#staleEntries, this.entry]), onResult);
  }

  #store(): void {
    const addition: RecordChange = { op: "add", entry: this.entry };
    this.#send([...toDeletions(this.#staleEntries), addition], (acknowledged) => {
      if (!acknowledged) return this.#retry(() => this.#store());
      this.#failureCount = 0;
      this.#staleEntries = [];
      if (this.#mayHaveInherited) this.#deleteInherited();
      for (const onStored of this.#pendingAcks.splice(0)) onStored();
    });
  }

  #deleteInherited(): void {
    const { lookup, resolver } = this.context;
    this.#pending = lookup.resolve(resolver, (listing) => {
      if (!listing) return this.#retry(() => this.#deleteInherited());
      this.#mayHaveInherited = false;
      const ownEntries = listing.entries.get(this.id) ?? [];
      this.#staleEntries = ownEntries.filter(({ revision }) => revision < this.entry.revision);
      if (this.#staleEntries.length > 0) this.#store();
    });
  }

  #send(changes: RecordChange[], onResult: (acknowledged: boolean) => void): void {
    const { lookup, resolver, settings } = this.context;
    const message = encodeUpdate(lookup.name, settings.ttl, changes);
    this.#pending?.cancel();
    this.#pending = resolver.send(message, (reply) => onResult(reply !== undefined));
  }

  #retry(callback: () => void): void {
    const { host, settings } = this.context;
    this.#pending = scheduleRetry(host, settings, this.#failureCount++, callback);
  }
}
