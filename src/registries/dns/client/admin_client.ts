import type { Host } from "../../../client/host.ts";
import { encodeUpdate, toDeletions } from "../wire/messages.ts";
import { Resolver } from "./resolver.ts";
import type { Listing, ServiceLookup } from "./service_lookup.ts";

const NO_RESPONSE_MESSAGE = "the server would not serve the request";

/** Deletes a provider's records as a third party, bypassing the links. */
export function createEvictor(adminHost: Host) {
  // A step may evict thousands at once, and datagrams would be lost.
  const resolver = new Resolver(adminHost, { timeout: 15_000, attempts: 1, tcpOnly: true });
  return async (lookup: ServiceLookup, id: number): Promise<void> => {
    const listing = await new Promise<Listing | undefined>((done) =>
      lookup.resolve(resolver, done)
    );
    if (!listing) throw new Error(NO_RESPONSE_MESSAGE);
    const entries = listing.entries.get(id);
    if (!entries) throw new Error("it was not registered");
    const message = encodeUpdate(lookup.name, 0, toDeletions(entries));
    const reply = await new Promise((done) => resolver.send(message, done));
    if (!reply) throw new Error(NO_RESPONSE_MESSAGE);
  };
}
