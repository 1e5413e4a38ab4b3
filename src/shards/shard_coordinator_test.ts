import assert from "node:assert/strict";
import { FLEET, loadTestPlan } from "../scenario/scenario_testing.ts";
import { ShardCoordinator } from "./shard_coordinator.ts";

/** Makes `Deno.listen` throw each of `errors` first. Resolves with the number of attempts. */
async function countListenAttempts(errors: Error[], timeoutMs = 60_000): Promise<number> {
  const sharding = { index: 1, count: 1, meet: { host: "localhost", port: 0 } };
  await using coordinator = new ShardCoordinator(loadTestPlan(FLEET), { ...sharding, timeoutMs });
  const { listen } = Deno;
  let attemptCount = 0;
  Deno.listen = (options) => {
    if (++attemptCount <= errors.length) throw errors[attemptCount - 1];
    return listen(options);
  };
  try {
    await coordinator.waitForAgents(new AbortController().signal, () => {});
    return attemptCount;
  } finally {
    Deno.listen = listen;
  }
}

Deno.test("shard 1 retries its listener until its name resolves to this machine", async () => {
  const unresolved = new Error("failed to lookup address information");
  assert.equal(await countListenAttempts([unresolved, new Deno.errors.AddrNotAvailable()]), 3);
  await assert.rejects(countListenAttempts([unresolved], 0), /Cannot listen.*failed to lookup/);
  await assert.rejects(countListenAttempts([new Deno.errors.AddrInUse("in use")]), /in use/);
});
