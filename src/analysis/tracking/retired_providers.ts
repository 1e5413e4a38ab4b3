import { IdSet, IdTable } from "./id_collections.ts";
import { type Provider, REMOVED } from "./model.ts";

type Profile = Pick<Provider, "group" | "revision" | "weight" | "otherWeights">;

/**
 * Providers that are down and in no view, in 16 bytes each. They cannot be deleted: an address
 * may come up again, and a view that lists one again has resurrected it.
 */
export class RetiredProviders {
  /** Interned, since many providers have the same. */
  readonly #profiles: Profile[] = [];
  /** The index in `#profiles` plus 1, by group and then by key. */
  readonly #profileNumbers = new Map<string | undefined, Map<number | string, number>>();
  /** 0 means not retired. */
  readonly #profileNumber = new IdTable();
  readonly #serviceIndex = new IdTable();
  readonly #order = new IdTable();
  readonly #subscriptionCountAtRetirement = new IdTable();

  /**
   * `subscriptionCount` is the `serial` of the next subscription. Returns false if a retired
   * provider of another service has the same `id`.
   */
  store(provider: Provider, subscriptionCount: number): boolean {
    const { id, order, listed, service } = provider;
    if (this.#profileNumber.get(id) > 0) return false;
    this.#profileNumber.set(id, this.#getProfileNumber(provider));
    this.#serviceIndex.set(id, service.index);
    this.#order.set(id, order);
    this.#subscriptionCountAtRetirement.set(id, subscriptionCount);
    // Nearly every view has removed it, so only the exceptions are stored.
    for (const subscription of service.subscriptions) {
      if (listed[subscription.slot] === REMOVED) continue;
      (subscription.neverRemoved ??= new IdSet()).add(order);
    }
    return true;
  }

  /** Copies the stored state into `provider`. Returns false if there is none. */
  restore(provider: Provider): boolean {
    const { id, service } = provider;
    const number = this.#profileNumber.get(id);
    if (number === 0 || this.#serviceIndex.get(id) !== service.index) return false;
    this.#profileNumber.set(id, 0);
    const order = this.#order.get(id);
    Object.assign(provider, this.#profiles[number - 1], { order, wasListed: true });
    provider.otherWeights = provider.otherWeights?.slice();
    for (const { slot, serial, neverRemoved } of service.subscriptions) {
      if (neverRemoved?.has(order)) neverRemoved.delete(order);
      else if (serial < this.#subscriptionCountAtRetirement.get(id)) {
        provider.listed[slot] = REMOVED;
      }
    }
    return true;
  }

  #getProfileNumber({ group, revision, weight, otherWeights }: Provider): number {
    let numbers = this.#profileNumbers.get(group);
    if (!numbers) this.#profileNumbers.set(group, numbers = new Map());
    // Most providers never change, and a number is a much faster key than a string.
    const key = otherWeights ? `${revision} ${weight} ${otherWeights}` : weight;
    let number = numbers.get(key);
    if (number === undefined) {
      numbers.set(key, number = this.#profiles.push({ group, revision, weight, otherWeights }));
    }
    return number;
  }
}
