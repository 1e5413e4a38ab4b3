import assert from "node:assert/strict";
import * as fc from "fast-check";
import { RecordMerger } from "./record_merger.ts";

Deno.test("interleaved batches merge completely, in time order, stable within each source", async () => {
  const batch = fc.tuple(fc.nat(2), fc.array(fc.nat(2), { maxLength: 4 }));
  const checkMerge = (batches) => {
    const merger = new RecordMerger();
    const clocks = [0, 0, 0];
    const [added, taken] = [[], []];
    for (const source of clocks.keys()) merger.setWatermark(`${source}`, 0);
    for (const [source, gaps] of batches) {
      const records = gaps.map((gap, i) => ({
        t: clocks[source] += gap,
        type: "down",
        id: added.length + i,
      }));
      added.push(...records);
      merger.add(records);
      merger.setWatermark(`${source}`, clocks[source]);
      taken.push(...merger.takeBefore(merger.completeUntil));
      assert.equal(taken.length, added.filter(({ t }) => t < Math.min(...clocks)).length);
    }
    taken.push(...merger.takeBefore(Infinity));
    assert.deepEqual(taken, added.toSorted((a, b) => a.t - b.t));
  };
  await fc.assert(fc.property(fc.array(batch, { maxLength: 30, size: "max" }), checkMerge), {
    seed: 1,
  });
});

Deno.test("at equal times the order is run markers, reachability, other ground truth, values", async () => {
  const order = ["run", "begin", "unsubscribe", "unreachable", "up", "subscribe", "config"];
  const checkOrder = (types) => {
    const merger = new RecordMerger();
    merger.add(types.map((type, sub) => ({ t: 5, type, sub })));
    assert.deepEqual(merger.takeBefore(5), []);
    assert.deepEqual(merger.takeBefore(6).map(({ type }) => type), order);
  };
  const shuffled = fc.shuffledSubarray(order, { minLength: order.length });
  await fc.assert(fc.property(shuffled, checkOrder), { seed: 1 });
});

Deno.test("a subscription that opens and ends at one instant does so in that order", () => {
  const merger = new RecordMerger();
  const records = ["subscribe", "unsubscribe"].map((type) => ({ t: 5, type, sub: 1 }));
  merger.add(records);
  assert.deepEqual(merger.takeBefore(6), records);
});

Deno.test("a watcher that goes down as a value is published does not wait for it", () => {
  const order = (...types) => {
    const merger = new RecordMerger();
    merger.add(types.map((type) => ({ t: 5, type, consumer: 1, key: "a" })));
    return merger.takeBefore(6).map(({ type }) => type).join(" ");
  };
  assert.equal(order("publish", "unwatch"), "unwatch publish");
  assert.equal(order("unwatch", "watch", "unwatch", "publish"), "unwatch publish watch unwatch");
});

Deno.test("deliveries of interleaved batches merge completely, in time order, stable within each source", () => {
  const batch = fc.tuple(fc.nat(2), fc.array(fc.nat(2), { maxLength: 4 }));
  const checkMerge = (batches) => {
    const merger = new RecordMerger();
    const ticks = [0, 0, 0];
    const [added, taken] = [[], []];
    for (const source of ticks.keys()) merger.addDeliveries(`${source}`, []);
    for (const [source, gaps] of batches) {
      const deliveries = gaps.map((gap, i) => [ticks[source] += gap, source, added.length + i, 0]);
      added.push(...deliveries);
      merger.addDeliveries(`${source}`, deliveries.flat());
      taken.push(...merger.takeDeliveriesBefore(Math.min(...ticks) / 100));
      assert.equal(taken.length, 4 * added.filter(([t]) => t < Math.min(...ticks)).length);
    }
    taken.push(...merger.takeDeliveriesBefore(Infinity));
    assert.deepEqual(taken, added.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]).flat());
  };
  fc.assert(fc.property(fc.array(batch, { maxLength: 30, size: "max" }), checkMerge), { seed: 1 });
});
