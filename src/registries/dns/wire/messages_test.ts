import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import packet from "dns-packet";
import * as fc from "fast-check";
import { getProviderAddress } from "../../../client/provider_address.ts";
import { decodeTcpFrames, encodeTcpFrame, encodeUpdate } from "./messages.ts";
import { getSrvName, parseSrvData } from "./zone.ts";

const service = fc.oneof(
  fc.string({ unit: "binary", minLength: 1, maxLength: 200, size: "max" }),
  fc.stringMatching(/^[aA.-]{1,2}$/),
  fc.integer({ min: 60, max: 65 }).map((length) => "a".repeat(length)),
);

Deno.test("each service has a distinct, valid DNS name, even ignoring case", async () => {
  const property = fc.property(service, service, (a, b) => {
    assert.match(getSrvName(a), /^([a-z0-9_-]{1,63}\.){3,4}test$/);
    assert.equal(getSrvName(a) === getSrvName(b), a === b);
  });
  await fc.assert(property, { seed: 1 });
});

Deno.test("an update carries each entry, and marks a deletion as RFC 2136 does", async () => {
  const entry = fc.record(
    {
      address: fc.integer({ min: 1, max: 1e6 }).map(getProviderAddress),
      revision: fc.nat(1e6),
      weight: fc.nat(65_535),
    },
    { noNullPrototype: true },
  );
  const changes = fc.array(fc.record({ op: fc.constantFrom("add", "delete"), entry }));
  const property = fc.property(service, changes, (service, changes) => {
    const { opcode, authorities } = packet.decode(encodeUpdate(getSrvName(service), 7000, changes));
    assert.equal(opcode, "UPDATE");
    assert.deepEqual(
      authorities.map((record) => [record.class, record.ttl, parseSrvData(record.data)]),
      changes.map(({ op, entry }) => op === "add" ? ["IN", 7, entry] : ["UNKNOWN_254", 0, entry]),
    );
  });
  await fc.assert(property, { seed: 1 });
});

Deno.test("a stream yields its messages only once the last is complete", async () => {
  const message = fc.uint8Array({ minLength: 1, maxLength: 600, size: "max" })
    .map((bytes) => Buffer.from(bytes));
  const property = fc.property(fc.array(message, { minLength: 1, maxLength: 3 }), (messages) => {
    const stream = Buffer.concat(messages.map(encodeTcpFrame));
    assert.deepEqual(decodeTcpFrames(stream), messages);
    assert.deepEqual(decodeTcpFrames(stream.subarray(0, -1)), []);
  });
  await fc.assert(property, { seed: 1 });
});
