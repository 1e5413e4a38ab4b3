import assert from "node:assert/strict";
import * as fc from "fast-check";
import { getLockAppName } from "../client/lock.ts";
import { encodeAppName } from "./api.ts";

Deno.test("an application name is URL-safe, upper-case, and decodes to its service name", () => {
  const name = fc.oneof(fc.string({ unit: "binary" }), fc.stringMatching(/^[aA_04fF:.ß-]*$/));
  const property = fc.property(name, (service) => {
    const app = encodeAppName(service);
    assert.match(app, /^[A-Z0-9._-]*$/);
    const unescapeCharacter = (_, code) => String.fromCharCode(parseInt(code, 16));
    assert.equal(app.toLowerCase().replace(/_(.{4})/g, unescapeCharacter), service);
  });
  fc.assert(property, { seed: 1 });
});

Deno.test("no service shares an application with a lock", () => {
  assert.notEqual(encodeAppName("coordinator-stock"), getLockAppName("stock"));
});
