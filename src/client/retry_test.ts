import assert from "node:assert/strict";
import { iterateUntried, tryServersInOrder } from "./retry.ts";

/** `lost` is a request that was sent and got no reply. Returns `isRetry` of each attempt. */
async function runAttempts(...outcomes) {
  const retryFlags = [];
  await tryServersInOrder(outcomes.keys(), ({ server, isRetry, markSent }) => {
    const outcome = outcomes[server];
    retryFlags.push(isRetry);
    if (outcome !== "failed") markSent();
    return Promise.resolve(outcome === "lost" ? "failed" : outcome);
  }, "ABSENT");
  return retryFlags;
}

Deno.test("tryServersInOrder stops at the first server that replies", async () => {
  assert.deepEqual(await runAttempts("failed", "removed", "removed"), [false, false]);
  await assert.rejects(runAttempts("failed", "lost"), ({ message }) => message !== "ABSENT");
});

Deno.test("an absent entry counts as removed only after a lost reply", async () => {
  await assert.rejects(runAttempts("failed", "absent", "removed"), { message: "ABSENT" });
  assert.deepEqual(await runAttempts("lost", "failed", "absent"), [false, true, true]);
});

Deno.test("iterateUntried follows a reordering, and yields no server twice", () => {
  const servers = [0, 1, 2];
  const untried = iterateUntried(servers);
  assert.equal(untried.next().value, 0);
  servers.reverse();
  assert.deepEqual([...untried], [2, 1]);
});
