import assert from "node:assert/strict";
import { range } from "../../common/collections.ts";
import { createAdd, createSubscribe, createUp, evaluateRecords } from "../history_testing.ts";

Deno.test("a gate on hundreds of slices counts every wait, in its own slice", () => {
  // 300 subscriptions beyond the dense slices see 220 providers each: more than one batch of waits.
  const [subs, ids] = [range(500).map((i) => i + 1), range(220).map((i) => i + 1000)];
  const getDelayMs = (sub, id) => sub === 400 && id === 1219 ? 9 : 1;
  const { gates } = evaluateRecords([
    subs.map((sub) => createSubscribe(-1, sub)),
    ids.map((id) => [
      createUp(id * 10, id),
      subs.map((sub) => createAdd(id * 10 + getDelayMs(sub, id), sub, id)),
    ]),
  ], {
    end: 20_000,
    gates: ["discovery.max < 5ms", "discovery.count >= 220", "discovery.count <= 220"]
      .map((check) => ({ check, per: "consumer" })),
  });
  assert.deepEqual(gates.slice(0, 3).map(({ value }) => value), [9, 220, 220]);
  assert.equal(gates[0].worst, "consumer 500 of web");
});
