import type { Host } from "../../../client/host.ts";
import type { FailoverHttpClient } from "../../../protocols/http/failover_client.ts";
import type { ClientSettings } from "../settings.ts";
import { DELTA_FETCH, FORBIDDEN, FULL_FETCH } from "../wire/api.ts";
import { decodeDelta, decodeListing, type Listing } from "../wire/listing.ts";
import { PeriodicTask } from "./periodic_task.ts";

interface FetcherContext {
  host: Host;
  settings: ClientSettings;
  httpClient: FailoverHttpClient;
  onFetched(listing: Listing): void;
}

/** Polls the registry, with delta fetches where the settings and the server allow them. */
export class Fetcher {
  readonly #task: PeriodicTask;
  #listing?: Listing;
  #fullFetchDueAt = Infinity;

  constructor(readonly context: FetcherContext) {
    const { host, settings: { fetchEvery, maxBackoff } } = context;
    this.#task = new PeriodicTask(host, fetchEvery, maxBackoff, (done) => this.#fetch(done));
    this.#task.runNow();
  }

  stop(): void {
    this.#task.stop();
    this.context.httpClient.close();
  }

  #fetch(done: () => void): void {
    const { host, settings } = this.context;
    const listing = this.#listing;
    if (settings.delta && listing?.applications.size && host.now() < this.#fullFetchDueAt) {
      this.#fetchDelta(listing, done);
    } else this.#fetchAll(done);
  }

  #fetchDelta(listing: Listing, done: () => void): void {
    this.context.httpClient.call(DELTA_FETCH, (reply) => {
      if (!reply) return done();
      if (reply.status === FORBIDDEN) return this.#fetchAll(done);
      const delta = decodeDelta(reply.body);
      const result = delta.applyTo(listing);
      this.#storeListing(result);
      if (result.hash === delta.hash) done();
      else this.#fetchAll(done);
    });
  }

  #fetchAll(done: () => void): void {
    const { host, settings: { fullFetchEvery, fetchEvery }, httpClient } = this.context;
    const requestedAt = host.now();
    httpClient.call(FULL_FETCH, (reply) => {
      if (!reply) return done();
      // Subtract half an interval, so that timer lag cannot postpone the full fetch by one poll.
      if (fullFetchEvery !== "never") {
        this.#fullFetchDueAt = requestedAt + fullFetchEvery - fetchEvery / 2;
      }
      this.#storeListing(decodeListing(reply.body));
      done();
    });
  }

  #storeListing(listing: Listing): void {
    this.#listing = listing;
    this.context.onFetched(listing);
  }
}
