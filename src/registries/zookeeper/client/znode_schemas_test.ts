import assert from "node:assert/strict";
import * as fc from "fast-check";
import { getProviderAddress } from "../../../client/provider_address.ts";
import { ZNODE_SCHEMAS } from "./znode_schemas.ts";

const SEEDED = { seed: 7, numRuns: 200 };
const text = fc.oneof(fc.string({ unit: "binary" }), fc.constant("x&revision=9"));
const registrants = fc.record({
  id: fc.integer({ min: 1, max: 5_000_000 }),
  service: fc.constantFrom("orders", "com.acme.Orders:1.0", "订单"),
  startedAt: fc.nat(),
  payloadBytes: fc.nat(2000),
});
const providerStates = fc.record({
  revision: fc.nat(1000),
  weight: fc.nat(1000),
  metadata: fc.dictionary(
    fc.oneof(text, fc.constantFrom("revision", "padding", "@class", "port")),
    fc.oneof(text, fc.nat(), fc.boolean()),
  ),
});

for (const [kind, schema] of Object.entries(ZNODE_SCHEMAS)) {
  Deno.test(`the ${kind} layout round-trips a provider with arbitrary metadata`, () => {
    const roundTrip = fc.property(registrants, providerStates, (registrant, state) => {
      const { path, data } = schema.createProviderEncoder(registrant)(state);
      const name = path.text.split("/").at(-1);
      assert.equal(path.text, `${schema.getParentPath(registrant.service).text}/${name}`);
      const { address, revision } = { ...schema.parseName?.(name), ...schema.parseData?.(data) };
      assert.deepEqual([address, revision], [getProviderAddress(registrant.id), state.revision]);
      assert.ok(Math.max(name.length, data.length) >= registrant.payloadBytes);
    });
    fc.assert(roundTrip, SEEDED);
  });

  Deno.test(`the ${kind} layout parses no revision from invalid input`, () => {
    const invalidInputs = fc.oneof(text, fc.json(), fc.constantFrom("null", "%", "dubbo%3A%2F%2F"));
    const property = fc.property(invalidInputs, (input) => {
      assert.equal(schema.parseName?.(input).revision, undefined);
      assert.equal(schema.parseData?.(new TextEncoder().encode(input)).revision, undefined);
    });
    fc.assert(property, SEEDED);
  });
}

Deno.test("nodes have the encoding of their frameworks", () => {
  const encodeNode = (kind) => {
    const { path, data } = ZNODE_SCHEMAS[kind]
      .createProviderEncoder({ id: 1, service: "orders", startedAt: 1700, payloadBytes: 0 })(
        { revision: 0, weight: 100, metadata: { zone: "east" } },
      );
    return [path.text, new TextDecoder().decode(data)];
  };
  assert.deepEqual(encodeNode("shared"), [
    "/config/servers/node_1700000001",
    '{"ip":"127.1.1.2","port":20880,"serviceName":"orders","createTime":1700}',
  ]);
  assert.deepEqual(encodeNode("dubbo"), [
    "/dubbo/orders/providers/dubbo%3A%2F%2F127.1.1.2%3A20880%2Forders%3Finterface%3Dorders" +
    "%26revision%3D0%26side%3Dprovider%26timestamp%3D1700%26weight%3D100%26zone%3Deast",
    "127.1.1.2",
  ]);
  const [path, json] = encodeNode("curator");
  assert.deepEqual(JSON.parse(json), {
    name: "orders",
    id: /^\/services\/orders\/([\da-f-]{36})$/.exec(path)[1],
    address: "127.1.1.2",
    port: 20880,
    sslPort: null,
    payload: { "@class": "java.util.HashMap", revision: "0", weight: "100", zone: "east" },
    registrationTimeUTC: 1700,
    serviceType: "DYNAMIC",
    uriSpec: null,
  });
});
