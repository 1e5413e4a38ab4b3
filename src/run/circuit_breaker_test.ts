import { deepEqual, equal, match } from "node:assert/strict";
import { abortSchema } from "../scenario/existing_cluster.ts";
import { ClusterCircuitBreaker } from "./circuit_breaker.ts";

const HEALTHY = { role: "leader", serving: true, outstanding: 3 };

/** `probes` has one server's status and probe latency for each second. */
function collectAbortErrors(probes) {
  const errors = [];
  const breaker = new ClusterCircuitBreaker(abortSchema.parse({}), (error) => errors.push(error));
  for (const [second, [status, latencyMs = 1]] of probes.entries()) {
    breaker.recordProbe("server-1", status, second * 1000, second * 1000 + latencyMs);
  }
  return errors;
}

for (
  const [probe, pattern] of [
    [[{ role: "looking", serving: false }], /not serving \(its role is looking\)/],
    [[{ ...HEALTHY, outstanding: 1000 }], /1,000 outstanding requests/],
    [[HEALTHY, 600], /probe latency of 600 ms/],
  ]
) {
  Deno.test(`the run is aborted after three seconds of ${pattern.source}, and not earlier`, () => {
    deepEqual(collectAbortErrors([probe, probe, probe, [HEALTHY], probe, probe, probe]), []);
    const [{ code, message }] = collectAbortErrors([[HEALTHY], probe, probe, probe, probe]);
    equal(code, "cluster-overloaded");
    match(message, pattern);
  });
}
