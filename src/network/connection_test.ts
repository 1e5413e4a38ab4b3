import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { PortBlock } from "../process/ports.ts";
import {
  createDelay,
  createRandomBytes,
  HOLD,
  Loopback,
  MB,
  SERVER,
  waitUntil,
} from "./loopback_testing.ts";
import { PIPE_CAPACITY_BYTES } from "./pipe.ts";
import { LOOPBACK } from "./socket.ts";

const encodeText = (text: string) => new TextEncoder().encode(text);

Deno.test("connections that share a read buffer get their own bytes back through faults", async () => {
  await using loopback = new Loopback();
  const ends = [
    await loopback.createConnectedPair({ echo: true }),
    await loopback.createConnectedPair({ echo: true }),
  ];
  const streams = [createRandomBytes(4 * MB, 1), createRandomBytes(4 * MB, 2)];
  const effects = [
    createDelay(3, 3),
    HOLD,
    { kind: "throttle", bytesPerSecond: 20 * MB },
    createDelay(1),
  ];
  for (const [i, effect] of effects.entries()) {
    const fault = loopback.network.injectFault(effect, i % 2 ? "inbound" : "both");
    ends.forEach(({ connection }, n) => connection.write(streams[n].subarray(i * MB, i * MB + MB)));
    await loopback.flushLoopback();
    fault.heal();
  }
  await waitUntil(() => ends.every(({ handler }) => handler.length >= 4 * MB));
  ends.forEach(({ handler }, n) => assert.ok(handler.bytes.equals(streams[n])));
  assert.equal(loopback.network.getTrafficCounters(SERVER).bytes, 16 * MB);
});

Deno.test("a delay applies twice to the handshake and twice to a round trip", async () => {
  await using loopback = new Loopback();
  loopback.network.injectFault(createDelay(30));
  const start = performance.now();
  const { connection, handler } = await loopback.createConnectedPair({ echo: true });
  const openedAt = performance.now();
  connection.write(encodeText("a"));
  await waitUntil(() => handler.length === 1);
  assert.ok(openedAt - start >= 60);
  assert.ok(performance.now() - openedAt >= 60);
});

Deno.test("a partition holds a new connection, and one closed meanwhile never reaches the server", async () => {
  await using loopback = new Loopback();
  const { port, accepted } = await loopback.listen();
  const partition = loopback.network.injectFault(HOLD);
  const [kept, abandoned] = [loopback.connect(port), loopback.connect(port)];
  await loopback.flushLoopback();
  assert.deepEqual([accepted.length, kept.handler.openCount, kept.handler.closeCount], [0, 0, 0]);
  abandoned.connection.close();
  assert.equal(loopback.network.links.size, 1);
  partition.heal();
  await waitUntil(() => kept.handler.openCount === 1);
  await loopback.flushLoopback();
  assert.deepEqual(
    [accepted.length, abandoned.handler.openCount, abandoned.handler.closeCount],
    [1, 0, 0],
  );
});

Deno.test("a refused connection is reported only when the partition has healed", async () => {
  using ports = new PortBlock();
  await using loopback = new Loopback();
  const partition = loopback.network.injectFault(HOLD);
  const { handler } = loopback.connect(ports.next());
  await loopback.flushLoopback();
  assert.equal(handler.closeCount, 0);
  partition.heal();
  await waitUntil(() => handler.closeCount === 1);
  assert.deepEqual([handler.openCount, loopback.network.links.size], [0, 0]);
});

Deno.test("a close waits for the heal, and comes after all that was written", async () => {
  await using loopback = new Loopback();
  const { connection, handler, server } = await loopback.createConnectedPair();
  const partition = loopback.network.injectFault(HOLD);
  const bytes = createRandomBytes(16 * MB);
  connection.write(bytes);
  connection.close();
  await loopback.flushLoopback();
  assert.ok(server.isOpen && server.length === 0);
  partition.heal();
  await waitUntil(() => !server.isOpen && loopback.network.links.size === 0);
  assert.equal(server.length, bytes.length);
  assert.ok(server.bytes.equals(bytes));
  assert.equal(handler.closeCount, 0);
});

Deno.test("a server's final data and its FIN wait for the heal", async () => {
  await using loopback = new Loopback();
  const { handler, server } = await loopback.createConnectedPair();
  const partition = loopback.network.injectFault(HOLD);
  server.socket.end("bye");
  await waitUntil(() => partition.counters.bytes === 3);
  await loopback.flushLoopback();
  assert.deepEqual([handler.text, handler.closeCount], ["", 0]);
  partition.heal();
  await waitUntil(() => handler.closeCount === 1);
  assert.deepEqual([handler.text, loopback.network.links.size], ["bye", 0]);
});

for (const state of ["partitioned", "paused"]) {
  Deno.test(`back pressure stops a server that sends to a client that is ${state}`, async () => {
    await using loopback = new Loopback();
    const { connection, handler, server } = await loopback.createConnectedPair();
    const bytes = createRandomBytes(48 * MB);
    if (state === "paused") connection.paused = true;
    else loopback.network.injectFault(HOLD);
    server.flood(bytes);
    await loopback.waitUntilStalled(server);
    assert.equal(handler.length, 0);
    assert.ok(loopback.network.getTrafficCounters(SERVER).bytes < 2 * PIPE_CAPACITY_BYTES);
    connection.paused = false;
    loopback.network.removeAllRules();
    await waitUntil(() => handler.length >= bytes.length);
    assert.ok(handler.bytes.equals(bytes));
  });
}

Deno.test("a reset reaches the server as ECONNRESET, and a paused client when it resumes", async () => {
  await using loopback = new Loopback();
  const { connection, handler, server } = await loopback.createConnectedPair();
  connection.paused = true;
  loopback.network.reset();
  await waitUntil(() => server.closed);
  assert.deepEqual([server.error, handler.closeCount], ["ECONNRESET", 0]);
  connection.paused = false;
  await waitUntil(() => loopback.network.links.size === 0);
  assert.equal(handler.closeCount, 1);
});

Deno.test("a reset ends an attempt that was held, and the server never sees it", async () => {
  await using loopback = new Loopback();
  const { port, accepted } = await loopback.listen();
  const partition = loopback.network.injectFault(HOLD);
  const { handler } = loopback.connect(port);
  partition.heal({ reset: true });
  await loopback.flushLoopback();
  assert.deepEqual([handler.openCount, handler.closeCount], [0, 1]);
  assert.deepEqual([accepted.length, loopback.network.links.size], [0, 0]);
});

Deno.test("a severed connection stays open and idle until the server closes it", async () => {
  await using loopback = new Loopback();
  const { connection, handler, server } = await loopback.createConnectedPair();
  const partition = loopback.network.injectFault(HOLD);
  let closeCount = 0;
  connection.write(encodeText("never sent again"));
  connection.sever(() => closeCount++);
  partition.heal();
  server.socket.write("anyone there?");
  await loopback.flushLoopback();
  assert.ok(server.isOpen);
  assert.deepEqual([server.length, closeCount], [0, 0]);
  server.socket.end();
  await waitUntil(() => closeCount === 1);
  assert.deepEqual([handler.length, handler.closeCount, loopback.network.links.size], [0, 0, 0]);
});

Deno.test("a reset of a severed connection is not reported as a close by the server", async () => {
  await using loopback = new Loopback();
  const { connection, server } = await loopback.createConnectedPair();
  let closeCount = 0;
  connection.sever(() => closeCount++);
  loopback.network.reset();
  await waitUntil(() => server.closed && loopback.network.links.size === 0);
  assert.equal(closeCount, 0);
});

for (const host of [LOOPBACK, "localhost"]) {
  Deno.test(`a close follows writes that exceed the socket's buffers, on ${host}`, async () => {
    await using loopback = new Loopback();
    const { port, accepted } = await loopback.listen();
    const { connection, handler } = loopback.connect(port, undefined, host);
    await waitUntil(() => accepted.length === 1 && handler.openCount === 1);
    const chunks = [1, 2, 3].map((fill) => Buffer.alloc(6 * MB, fill));
    for (const chunk of chunks) connection.write(chunk);
    connection.close();
    await waitUntil(() => accepted[0].ended);
    assert.ok(accepted[0].bytes.equals(Buffer.concat(chunks)));
  });

  Deno.test(`a connection to a closed port of ${host} fails with ECONNREFUSED`, async () => {
    using ports = new PortBlock();
    await using loopback = new Loopback();
    const { connection } = loopback.connect(ports.next(), undefined, host);
    await waitUntil(() => connection.failure !== undefined);
    assert.equal(connection.failure.code, "ECONNREFUSED");
  });
}
