import assert from "node:assert/strict";
import * as fc from "fast-check";
import { getProviderAddress, parseProviderId } from "./provider_address.ts";

Deno.test("a provider id round-trips through a loopback address", () => {
  const property = fc.property(fc.integer({ min: 1, max: 250 ** 3 - 1 }), (id) => {
    assert.match(getProviderAddress(id), /^127(\.[1-9]\d{0,2}){3}:20880$/);
    assert.equal(parseProviderId(getProviderAddress(id)), id);
  });
  fc.assert(property, { seed: 1, numRuns: 1000, examples: [[249], [250], [62_499], [62_500]] });
});

Deno.test("a name that only resembles an address has no id", () => {
  const names = ["", "x", "127.1.1.2", "127.1.1.2:80", "127.1.1.02:20880", "127.1.1.251:20880"];
  for (const name of names) assert.equal(parseProviderId(name), undefined, name);
});
