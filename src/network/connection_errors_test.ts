import assert from "node:assert/strict";
import { describeConnectionError } from "./connection_errors.ts";
import { ProbeTimeoutError } from "./probe_request.ts";

Deno.test("describeConnectionError reports a timeout, and suggests TLS only if it is off", () => {
  const endpoint = { host: "localhost", port: 2181 };
  const failure = new ProbeTimeoutError("no response within 15000 ms");
  const overTls = describeConnectionError({ ...endpoint, tls: {} }, failure);
  assert.match(overTls, /^timed out \(no response within 15000 ms\)/);
  assert.doesNotMatch(overTls, /TLS|certificate/);
  assert.match(describeConnectionError(endpoint, failure), /^timed out .* may require TLS/);
});
