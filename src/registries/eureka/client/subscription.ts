import type { DriverContext } from "../../../client/client_driver.ts";
import {
  applyTransition,
  NO_PROVIDERS,
  type ProviderList,
} from "../../../client/list_transition.ts";
import type { View } from "../../../client/view.ts";
import { encodeAppName } from "../wire/api.ts";
import type { Application, Listing } from "../wire/listing.ts";

/** Extracts one service's providers from listings, once for all clients of a worker. */
export class ServiceProviderCache {
  readonly #app: string;
  readonly #ids = new Map<string, number | undefined>();
  readonly #providers = new WeakMap<Application, ProviderList>();

  constructor(readonly service: string, prefix: string, readonly context: DriverContext) {
    this.#app = prefix + encodeAppName(service);
  }

  /** Returns the same map for as long as the `Application` object is the same. */
  getProviders(listing: Listing): ProviderList {
    const application = listing.applications.get(this.#app);
    if (!application) return NO_PROVIDERS;
    return this.#providers.getOrInsertComputed(application, () => {
      const providers = new Map<number, number>();
      const findId = (address: string) => this.context.findProviderId(this.service, address);
      for (const [address, { status, revision }] of application) {
        const id = this.#ids.getOrInsertComputed(address, findId);
        if (id !== undefined && status === "UP") providers.set(id, revision ?? 0);
      }
      return providers;
    });
  }
}

/** Keeps `view` equal to its service's providers in the client's latest listing. */
export class Subscription {
  #applied = NO_PROVIDERS;

  constructor(readonly view: View, readonly cache: ServiceProviderCache) {}

  applyListing(listing: Listing): void {
    const providers = this.cache.getProviders(listing);
    applyTransition(this.view, this.#applied, providers);
    this.#applied = providers;
  }
}
