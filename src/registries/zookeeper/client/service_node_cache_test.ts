import assert from "node:assert/strict";
import { getProviderAddress, parseProviderId } from "../../../client/provider_address.ts";
import { JuteReader, JuteWriter } from "../wire/jute.ts";
import { ServiceNodeCache } from "./service_node_cache.ts";
import { addressSchema } from "./znode_schemas.ts";

Deno.test("an address behind a byte order mark is a foreign entry", () => {
  const cache = new ServiceNodeCache("orders", addressSchema, {
    findProviderId: (_, name) => parseProviderId(name),
  });
  const listing = new JuteWriter().writeInt(1).writeString(`\ufeff${getProviderAddress(1)}`)
    .takeBytes();
  assert.deepEqual(cache.readListing(new JuteReader(listing), 0), []);
});
