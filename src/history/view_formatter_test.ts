import assert from "node:assert/strict";
import * as fc from "fast-check";
import { emitDeliveries, REMOVAL } from "./block.ts";
import { formatViewLines } from "./view_formatter.ts";

/** The content of each view at the end of each instant. */
function replay(deliveries) {
  const [view, snapshots] = [{}, {}];
  for (const [t, sub, id, revision] of deliveries) {
    view[`${sub} ${id}`] = revision;
    snapshots[t] = { ...view };
  }
  return snapshots;
}

Deno.test("view lines keep every delivery, its time, and each view's resulting content", () => {
  const revision = fc.constantFrom(REMOVAL, 0, 0, 1, 2);
  const delivery = fc.tuple(fc.constantFrom(0, 0, 0, 1, 2 ** 31), fc.nat(1), fc.nat(2), revision);
  const checkRoundTrip = (gaps) => {
    let ticks = 0;
    const deliveries = gaps.map(([gap, ...fields]) => [ticks += gap, ...fields]);
    const flat = deliveries.flat();
    const parsed = [];
    for (const line of formatViewLines(flat, 0, flat.length).split("\n").slice(0, -1)) {
      emitDeliveries(JSON.parse(line), (...fields) => parsed.push(fields));
    }
    const expected = deliveries.map(([ticks, ...fields]) => [ticks / 100, ...fields]);
    const withoutRevision = ([t, sub, id, revision]) => [t, sub, id, revision === REMOVAL];
    assert.deepEqual(parsed.map(withoutRevision), expected.map(withoutRevision));
    assert.deepEqual(replay(parsed), replay(expected));
  };
  fc.assert(fc.property(fc.array(delivery, { size: "medium" }), checkRoundTrip), { seed: 1 });
});
