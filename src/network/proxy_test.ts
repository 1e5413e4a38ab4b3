import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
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

const direction = fc.constantFrom("both", "inbound", "outbound");

Deno.test("an echo is complete and in order while faults are injected and healed", async () => {
  const effect = fc.constantFrom(HOLD, createDelay(3, 3), {
    kind: "throttle",
    bytesPerSecond: 5 * MB,
  });
  const step = fc.oneof(
    fc.record({ send: fc.integer({ min: 1, max: 300_000 }) }),
    fc.record({ effect, direction }),
    fc.record({ lift: fc.nat() }),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 12 }), async (steps) => {
    await using loopback = new Loopback();
    const { client } = await loopback.createRelayedPair({ echo: true });
    const [faults, sent] = [[], []];
    for (const step of steps) {
      if ("effect" in step) faults.push(loopback.network.injectFault(step.effect, step.direction));
      if ("lift" in step) faults.splice(step.lift % faults.length, 1)[0]?.heal();
      if (!("send" in step)) continue;
      sent.push(createRandomBytes(step.send, sent.length));
      client.socket.write(sent.at(-1));
      await loopback.flushLoopback();
    }
    client.socket.end();
    loopback.network.removeAllRules();
    await waitUntil(() => client.closed && loopback.network.links.size === 0);
    assert.equal(client.error, undefined);
    assert.ok(client.bytes.equals(Buffer.concat(sent)));
    assert.equal(loopback.network.getTrafficCounters(SERVER).bytes, 2 * client.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 20, endOnFailure: true });
});

Deno.test("after any sequence of events, a relay closes when its initiator does", async () => {
  const step = fc.oneof(
    fc.record({ effect: fc.constantFrom(HOLD, createDelay(2)), direction }),
    fc.record({ lift: fc.nat(), reset: fc.boolean() }),
    fc.record({
      side: fc.constantFrom("client", "server"),
      does: fc.constantFrom("write", "end", "destroy", "resetAndDestroy"),
    }),
    fc.constantFrom({ breaks: true }, { settles: true }),
  );
  const property = fc.asyncProperty(fc.boolean(), fc.array(step), async (held, steps) => {
    await using loopback = new Loopback();
    const { port, accepted } = await loopback.listen({ echo: true });
    const faults = held ? [loopback.network.injectFault(HOLD)] : [];
    const client = await loopback.connectPeer((await loopback.createProxy(port)).port);
    await waitUntil(() => loopback.network.links.size === 1);
    for (const step of steps) {
      if ("effect" in step) faults.push(loopback.network.injectFault(step.effect, step.direction));
      if ("lift" in step) faults.splice(step.lift % faults.length, 1)[0]?.heal(step);
      if ("breaks" in step) loopback.network.reset();
      if ("settles" in step) await loopback.flushLoopback();
      const socket = { client, server: accepted[0] }[step.side]?.socket;
      if (socket?.writable) socket[step.does](...step.does === "write" ? ["x"] : []);
    }
    client.socket.destroy();
    loopback.network.removeAllRules();
    await waitUntil(() => loopback.network.links.size === 0, 5000);
    await loopback.flushLoopback();
    await waitUntil(() => accepted.every((peer) => !peer.isOpen), 5000);
  });
  await fc.assert(property, { seed: 1, numRuns: 150, endOnFailure: true });
});

for (const [first, second] of [["client", "server"], ["server", "client"]]) {
  Deno.test(`a ${first} that has finished sending still receives the response`, async () => {
    await using loopback = new Loopback();
    const { [first]: requester, [second]: responder } = await loopback.createRelayedPair();
    requester.socket.end("question");
    await waitUntil(() => responder.ended);
    responder.socket.end("answer");
    await waitUntil(() => requester.closed && loopback.network.links.size === 0);
    assert.deepEqual(
      [responder.text, requester.text, requester.error],
      ["question", "answer", undefined],
    );
  });

  Deno.test(`a partition holds the ${first}'s FIN`, async () => {
    await using loopback = new Loopback();
    const { [first]: closer, [second]: other } = await loopback.createRelayedPair();
    const partition = loopback.network.injectFault(HOLD);
    closer.socket.end("last");
    await loopback.flushLoopback();
    assert.ok(other.isOpen && closer.isOpen && other.length === 0);
    partition.heal();
    await waitUntil(() => other.ended);
    assert.equal(other.text, "last");
  });

  Deno.test(`a partition holds the ${first}'s RST`, async () => {
    await using loopback = new Loopback();
    const { [first]: closer, [second]: other } = await loopback.createRelayedPair();
    const partition = loopback.network.injectFault(HOLD);
    closer.socket.resetAndDestroy();
    await loopback.flushLoopback();
    assert.ok(other.isOpen);
    partition.heal();
    await waitUntil(() => !other.isOpen && loopback.network.links.size === 0);
    assert.equal(other.error, "ECONNRESET");
  });

  Deno.test(`a reset does not look like a clean end to a half-closed ${first}`, async () => {
    await using loopback = new Loopback();
    const { [first]: requester, [second]: responder } = await loopback.createRelayedPair();
    requester.socket.end("question");
    await waitUntil(() => responder.ended);
    loopback.network.reset();
    await waitUntil(() => requester.closed && loopback.network.links.size === 0);
    assert.equal(requester.error, "ECONNRESET");
  });

  for (const condition of ["the link is partitioned", "the other end does not read"]) {
    Deno.test(`a ${first} gets back pressure while ${condition}`, async () => {
      await using loopback = new Loopback();
      const { [first]: sender, [second]: receiver } = await loopback.createRelayedPair();
      const bytes = createRandomBytes(96 * MB);
      const partition = condition === "the link is partitioned"
        ? loopback.network.injectFault(HOLD)
        : undefined;
      if (!partition) receiver.socket.pause();
      sender.flood(bytes);
      await loopback.waitUntilStalled(sender);
      assert.ok(sender.flooded < bytes.length);
      if (partition) assert.ok(partition.counters.bytes < 2 * PIPE_CAPACITY_BYTES);
      partition?.heal();
      receiver.socket.resume();
      await waitUntil(() => receiver.length >= bytes.length);
      assert.ok(receiver.bytes.equals(bytes));
    });
  }

  Deno.test(`a reset does not wait for a ${first} that does not read`, async () => {
    await using loopback = new Loopback();
    const { [first]: receiver, [second]: sender } = await loopback.createRelayedPair();
    receiver.socket.pause();
    sender.flood(new Uint8Array(96 * MB));
    await loopback.waitUntilStalled(sender);
    loopback.network.reset();
    await waitUntil(() => sender.closed && loopback.network.links.size === 0, 5000);
  });
}

Deno.test("a delay applies to each direction of a relay", async () => {
  await using loopback = new Loopback();
  const { client } = await loopback.createRelayedPair({ echo: true });
  loopback.network.injectFault(createDelay(30));
  const start = performance.now();
  client.socket.write("a");
  await waitUntil(() => client.length === 1);
  assert.ok(performance.now() - start >= 60);
});

Deno.test("a one-way partition applies to the direction of the data, not of the connection", async () => {
  await using loopback = new Loopback();
  const { client, server } = await loopback.createRelayedPair();
  const partition = loopback.network.injectFault(HOLD, "inbound", SERVER);
  client.socket.write("up");
  server.socket.write("down");
  await waitUntil(() => client.text === "down" && partition.counters.bytes === 2);
  assert.equal(server.length, 0);
  partition.heal();
  await waitUntil(() => server.text === "up");
});

for (const payload of ["hello", ""]) {
  Deno.test(`${payload.length} bytes and a FIN sent during a partition arrive after the heal`, async () => {
    await using loopback = new Loopback();
    const { port, accepted } = await loopback.listen({ echo: true });
    const partition = loopback.network.injectFault(HOLD);
    const client = await loopback.connectPeer((await loopback.createProxy(port)).port);
    client.socket.end(payload);
    await loopback.flushLoopback();
    assert.ok(client.isOpen && accepted.length === 0);
    partition.heal();
    await waitUntil(() => client.closed && loopback.network.links.size === 0, 5000);
    assert.deepEqual([client.text, client.error], [payload, undefined]);
  });
}

Deno.test("healing with a reset resets both ends, once no other partition is active", async () => {
  await using loopback = new Loopback();
  const { client, server } = await loopback.createRelayedPair();
  const [partition, other] = [
    loopback.network.injectFault(HOLD),
    loopback.network.injectFault(HOLD, "inbound"),
  ];
  client.socket.write("lost");
  await waitUntil(() => partition.counters.bytes === 4);
  partition.heal({ reset: true });
  await waitUntil(() => server.closed);
  await loopback.flushLoopback();
  assert.ok(client.isOpen);
  other.heal();
  await waitUntil(() => client.closed && loopback.network.links.size === 0);
  assert.deepEqual([client.error, server.error, server.length], ["ECONNRESET", "ECONNRESET", 0]);
});

Deno.test("a reset before the target was reached reaches only the initiator, after the delay", async () => {
  await using loopback = new Loopback();
  const { port, accepted } = await loopback.listen();
  const partition = loopback.network.injectFault(HOLD);
  loopback.network.injectFault(createDelay(50), "inbound");
  const client = await loopback.connectPeer((await loopback.createProxy(port)).port);
  await waitUntil(() => partition.counters.attempts === 1);
  const start = performance.now();
  partition.heal({ reset: true });
  await waitUntil(() => client.closed && loopback.network.links.size === 0);
  assert.ok(performance.now() - start >= 50);
  assert.deepEqual([client.error, accepted.length], ["ECONNRESET", 0]);
});

Deno.test("a target that refuses every retry gives the initiator a reset", async () => {
  using ports = new PortBlock();
  await using loopback = new Loopback();
  const proxy = await loopback.createProxy(ports.next(), { connectRetries: 2 });
  const start = performance.now();
  const client = await loopback.connectPeer(proxy.port);
  await waitUntil(() => client.closed && loopback.network.links.size === 0);
  assert.equal(client.error, "ECONNRESET");
  assert.ok(performance.now() - start >= 90);
});

Deno.test("a retry reaches a target that listens late, but not through a partition", async () => {
  using ports = new PortBlock();
  await using loopback = new Loopback();
  const port = ports.next();
  const client = await loopback.connectPeer(
    (await loopback.createProxy(port, { connectRetries: 1000 })).port,
  );
  client.socket.write("early");
  await loopback.flushLoopback();
  const partition = loopback.network.injectFault(HOLD);
  await loopback.flushLoopback();
  const { accepted } = await loopback.listen({ port });
  const start = performance.now();
  // Long enough for several retries.
  await waitUntil(() => performance.now() - start > 200);
  assert.equal(accepted.length, 0);
  partition.heal();
  await waitUntil(() => accepted[0]?.text === "early");
});

Deno.test("a rewrite changes what each initiator sends, and not the responses", async () => {
  await using loopback = new Loopback();
  const { port } = await loopback.listen({ echo: true });
  let rewriteCount = 0;
  const proxy = await loopback.createProxy(
    port,
    {},
    {
      rewrite() {
        const prefix = Buffer.from(`${++rewriteCount}:`);
        return (bytes) => Buffer.concat([prefix, bytes]);
      },
    },
  );
  for (const expected of ["1:a", "2:a"]) {
    const client = await loopback.connectPeer(proxy.port);
    client.socket.end("a");
    await waitUntil(() => client.closed);
    assert.equal(client.text, expected);
  }
});

Deno.test("closing a proxy ends its relays, whether open, held or retrying", async () => {
  using ports = new PortBlock();
  await using loopback = new Loopback();
  const { client, server, createProxy } = await loopback.createRelayedPair();
  const refusing = await loopback.createProxy(ports.next(), { connectRetries: 1000, from: 2 });
  loopback.network.injectFault(createDelay(60_000));
  const peers = [
    client,
    server,
    await loopback.connectPeer(createProxy.port),
    await loopback.connectPeer(refusing.port),
  ];
  await waitUntil(() => loopback.network.links.size === 3);
  await Promise.all([createProxy.close(), refusing.close()]);
  assert.equal(loopback.network.links.size, 0);
  await waitUntil(() => peers.every((peer) => !peer.isOpen));
});

Deno.test("a severed proxy forwards nothing more, and does not close the target", async () => {
  await using loopback = new Loopback();
  const { client, server, createProxy } = await loopback.createRelayedPair();
  const partition = loopback.network.injectFault(HOLD);
  client.socket.write("held");
  await waitUntil(() => partition.counters.bytes > 0);
  let closeCount = 0;
  createProxy.sever(() => closeCount++);
  partition.heal();
  client.socket.end("final");
  server.socket.write("anybody?");
  const again = await loopback.connectPeer(createProxy.port);
  await waitUntil(() => again.closed);
  await loopback.flushLoopback();
  assert.deepEqual([server.isOpen, server.text, client.text, closeCount], [true, "", "", 0]);
  server.socket.end();
  await waitUntil(() => closeCount === 1 && loopback.network.links.size === 0);
});

Deno.test("on a shared port, a fault affects only the initiator that the first bytes identify", async () => {
  await using loopback = new Loopback();
  const detectSource = (bytes) =>
    bytes.length < 2 ? "incomplete" : Number(bytes.toString("latin1", 0, 2)) || "unknown";
  const { port, accepted } = await loopback.listen({ echo: true });
  const proxy = await loopback.createProxy(port, { from: "by number" }, { detectSource });
  const [partition, free, unknown] = await Promise.all(
    [1, 2, 3].map(() => loopback.connectPeer(proxy.port)),
  );
  const fault = loopback.network.injectFault(HOLD, "both", 17);
  partition.socket.write("1");
  await loopback.flushLoopback();
  partition.socket.write("7 held");
  free.socket.write("18 free");
  unknown.socket.write("who?");
  await waitUntil(() => free.text === "18 free" && unknown.ended);
  await loopback.flushLoopback();
  assert.deepEqual([partition.text, accepted.length], ["", 1]);
  fault.heal();
  await waitUntil(() => partition.text === "17 held");
});
