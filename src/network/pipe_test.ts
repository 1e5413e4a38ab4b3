import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { createRandom } from "../common/random.ts";
import { createDelay, createRandomBytes, HOLD, waitUntil } from "./loopback_testing.ts";
import { Pipe, PIPE_CAPACITY_BYTES } from "./pipe.ts";
import { createLinkCounters, type Effect } from "./rule.ts";

function createRule(effect: Effect) {
  return { crosses: () => true, effect, counters: createLinkCounters() };
}

function createPipe(...effects: Effect[]) {
  const arrivals: { bytes: Buffer; at: number }[] = [];
  const pressure: boolean[] = [];
  const pipe = new Pipe(
    { backPressure: (full) => pressure.push(full) },
    { deliver: (bytes) => arrivals.push({ bytes: Buffer.from(bytes), at: performance.now() }) },
    createRandom(1),
  );
  pipe.rules = effects.map(createRule);
  const received = () => Buffer.concat(arrivals.map(({ bytes }) => bytes));
  return { pipe, arrivals, pressure, received };
}

Deno.test("a pipe without faults delivers at once, without a copy", () => {
  const delivered: Uint8Array[] = [];
  const pipe = new Pipe(
    { backPressure() {} },
    { deliver: (bytes) => delivered.push(bytes) },
    createRandom(),
  );
  const bytes = createRandomBytes(10);
  pipe.send(bytes);
  assert.equal(delivered[0], bytes);
});

Deno.test("bytes and control packets keep their order under any faults, and none passes a partition", async () => {
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ send: fc.nat(3000) }) },
    fc.record({ signal: fc.constant(true) }),
    fc.record({ impose: fc.constantFrom(HOLD, createDelay(2, 2), createDelay(1)) }),
    fc.record({ impose: fc.constant({ kind: "throttle", bytesPerSecond: 200_000 }) }),
    fc.record({ lift: fc.nat() }),
    fc.record({ blocked: fc.boolean() }),
    fc.record({ flow: fc.constant(true) }),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 15 }), async (steps) => {
    const { pipe, received } = createPipe();
    const stream = createRandomBytes(3000 * steps.length);
    const reused = Buffer.alloc(3000);
    const [signalled, arrived] = [[], []];
    let [sent, blocked] = [0, false];
    const signal = () => {
      signalled.push(sent);
      pipe.sendControl(() => arrived.push(received().length));
    };
    const isDrained = () => received().length === sent && arrived.length === signalled.length;
    for (const step of steps) {
      const [wasBlocked, before] = [pipe.isPartitioned || blocked, received().length];
      if ("send" in step) {
        pipe.send(reused.subarray(0, stream.copy(reused, 0, sent, sent += step.send)));
        reused.fill(0);
      }
      if ("signal" in step) signal();
      if ("impose" in step) pipe.rules = [...pipe.rules, createRule(step.impose)];
      if ("lift" in step) pipe.rules = pipe.rules.toSpliced(step.lift % pipe.rules.length, 1);
      if ("blocked" in step) pipe.blocked = blocked = step.blocked;
      if ("flow" in step) {
        await waitUntil(() => wasBlocked || isDrained() || received().length > before);
      }
      if (wasBlocked && (pipe.isPartitioned || blocked)) assert.equal(received().length, before);
    }
    pipe.rules = pipe.rules.filter(({ effect }) => effect.kind !== "hold");
    pipe.blocked = false;
    signal();
    await waitUntil(isDrained);
    assert.ok(received().equals(stream.subarray(0, sent)));
    assert.deepEqual(arrived, signalled);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

Deno.test("delays add up, and jitter subtracts at most jitterMs", async () => {
  const { pipe, arrivals } = createPipe(createDelay(20, 10), createDelay(15));
  for (let i = 0; i < 8; i++) {
    const sentAt = performance.now();
    pipe.send(createRandomBytes(1));
    await waitUntil(() => arrivals.length > i);
    assert.ok(arrivals[i].at - sentAt >= 25);
  }
});

Deno.test("the slowest throttle limits the rate at every moment", async () => {
  const { pipe, arrivals, received } = createPipe(
    { kind: "throttle", bytesPerSecond: 10_000_000 },
    { kind: "throttle", bytesPerSecond: 100_000 },
  );
  const start = performance.now();
  pipe.send(createRandomBytes(5000));
  for (let i = 0; i < 50; i++) pipe.send(createRandomBytes(100));
  await waitUntil(() => received().length === 10_000);
  let total = 0;
  for (const { bytes, at } of arrivals) assert.ok((total += bytes.length) <= (at - start) * 100);
});

Deno.test("a throttle accumulates no burst while the pipe is partitioned", async () => {
  const { pipe, arrivals, received } = createPipe(
    { kind: "throttle", bytesPerSecond: 100_000 },
    HOLD,
  );
  const start = performance.now();
  pipe.send(createRandomBytes(10_000));
  await waitUntil(() => performance.now() - start > 100);
  const releasedAt = performance.now();
  pipe.rules = pipe.rules.slice(0, 1);
  await waitUntil(() => received().length === 10_000);
  // Two slices of 10 ms may be sent at once.
  assert.ok(arrivals.at(-1).at - releasedAt >= 79);
});

Deno.test("a full pipe pauses its source, and resumes it below capacity", () => {
  const { pipe, pressure } = createPipe(HOLD);
  pipe.send(new Uint8Array(PIPE_CAPACITY_BYTES - 1));
  assert.deepEqual(pressure, []);
  pipe.send(new Uint8Array(1));
  assert.deepEqual(pressure, [true]);
  assert.equal(pipe.rules[0].counters.bytes, PIPE_CAPACITY_BYTES);
  pipe.rules = [];
  assert.deepEqual(pressure, [true, false]);
});

Deno.test("a discarded pipe keeps no bytes and no timer", () => {
  const { pipe, arrivals, pressure } = createPipe(createDelay(60_000));
  pipe.send(new Uint8Array(PIPE_CAPACITY_BYTES));
  pipe.discard();
  pipe.rules = [];
  assert.deepEqual([arrivals, pressure], [[], [true, false]]);
});
