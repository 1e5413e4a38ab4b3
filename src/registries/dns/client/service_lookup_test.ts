import assert from "node:assert/strict";
import packet from "dns-packet";
import { toSrvData } from "../wire/zone.ts";
import { ServiceLookup } from "./service_lookup.ts";

Deno.test("each answer is decoded in full, whichever records earlier answers had", () => {
  const findProviderId = (_, address) => ({ "10.0.0.1:80": 1, "10.0.0.2:80": 2 })[address];
  const lookup = new ServiceLookup("orders", { findProviderId });
  const { name } = lookup;
  const createRecord = (host, revision) => {
    const data = toSrvData({ address: `10.0.0.${host}:80`, revision, weight: 1 });
    return { name, type: "SRV", ttl: 2, data };
  };
  const resolve = (sections) => {
    const reply = packet.encode({ questions: [{ name, type: "SRV" }], ...sections });
    let result;
    lookup.resolve({ send: (_, onReply) => onReply(reply) }, (listing) => result = listing);
    // The next read overwrites the buffer.
    reply.fill(0);
    return result;
  };
  const summarize = ({ revisions, ttlMs }) => [Object.fromEntries(revisions), ttlMs];

  const first = { answers: [createRecord(1, 0), createRecord(9, 0), createRecord(2, 0)] };
  assert.equal(resolve(first), resolve(first));
  assert.deepEqual(summarize(resolve(first)), [{ 1: 0, 2: 0 }, 2000]);
  const updated = resolve({ answers: [createRecord(2, 3), createRecord(2, 0)] });
  assert.deepEqual(summarize(updated), [{ 2: 3 }, 2000]);
  assert.deepEqual(updated.entries.get(2).map(({ revision }) => revision), [3, 0]);
  const soa = { name, type: "SOA", ttl: 7, data: { mname: "a", rname: "b" } };
  assert.deepEqual(summarize(resolve({ authorities: [soa] })), [{}, 7000]);
});
