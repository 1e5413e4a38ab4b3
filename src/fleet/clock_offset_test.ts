import { ok } from "node:assert/strict";
import * as fc from "fast-check";
import { measureClockOffset } from "./clock_offset.ts";

Deno.test("the offset error is within the uncertainty: half the shortest round trip", async () => {
  const oneWayMs = fc.integer({ min: 0, max: 500 });
  const roundTrips = fc.array(fc.tuple(oneWayMs, oneWayMs), { minLength: 1 });
  const offsets = fc.integer({ min: -1e7, max: 1e7 });
  const property = fc.asyncProperty(offsets, roundTrips, async (trueOffsetMs, trips) => {
    let now = 0;
    const delays = trips.values();
    const requestTime = () => {
      const [outboundMs, inboundMs] = delays.next().value;
      now += outboundMs + inboundMs;
      return Promise.resolve(now - inboundMs + trueOffsetMs);
    };
    const measured = await measureClockOffset({ now: () => now }, requestTime, trips.length);
    const shortestMs = Math.min(...trips.map(([outboundMs, inboundMs]) => outboundMs + inboundMs));
    ok(Math.abs(measured.offsetMs - trueOffsetMs) <= measured.uncertaintyMs);
    ok(measured.uncertaintyMs === shortestMs / 2);
  });
  await fc.assert(property, { seed: 1 });
});
