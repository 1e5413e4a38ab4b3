import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import {
  createDelay,
  HOLD,
  Loopback,
  MB,
  RecordingHandler,
  waitUntil,
} from "../network/loopback_testing.ts";
import { LOOPBACK } from "../network/socket.ts";
import { TestHosts } from "./host_testing.ts";

async function setUpConnection(stack: AsyncDisposableStack) {
  const loopback = stack.use(new Loopback());
  const { port, accepted } = await loopback.listen();
  const hosts = stack.use(new TestHosts([{ host: LOOPBACK, port }]));
  const { host } = hosts.add();
  const listener = new RecordingHandler();
  host.connect(0, listener);
  await waitUntil(() => listener.openCount === 1 && accepted.length === 1);
  const waitForTimers = () => new Promise<void>((done) => hosts.timers.schedule(5, done));
  return { loopback, hosts, host, listener, accepted, waitForTimers };
}

Deno.test("a paused host runs no callback, and on resuming reads before its timers fire", async () => {
  await using stack = new AsyncDisposableStack();
  const { loopback, host, listener, accepted, waitForTimers } = await setUpConnection(stack);
  const fired = [];
  host.schedule(1, () => fired.push(listener.text));
  const cancelled = host.schedule(1, () => fired.push("cancelled"));
  host.pause();
  accepted[0].socket.end("data");
  await waitForTimers();
  await loopback.flushLoopback();
  assert.deepEqual([fired, listener.text, listener.closeCount], [[], "", 0]);
  cancelled.cancel();
  host.resume();
  assert.deepEqual(fired, ["data"]);
  await waitUntil(() => listener.closeCount === 1);
  host.pause();
  host.resume();
  assert.deepEqual(fired, ["data"]);
});

for (const state of ["running", "paused"]) {
  Deno.test(`a host killed while ${state} sends nothing, and runs no callback`, async () => {
    await using stack = new AsyncDisposableStack();
    const { loopback, host, listener, accepted: [server], waitForTimers } = await setUpConnection(
      stack,
    );
    let [fired, serverCloseCount] = [0, 0];
    host.schedule(1, () => fired++);
    if (state === "paused") host.pause();
    host.kill(() => serverCloseCount++);
    server.socket.write("ping");
    await waitForTimers();
    await loopback.flushLoopback();
    assert.ok(server.isOpen && serverCloseCount === 0);
    server.socket.end();
    await waitUntil(() => serverCloseCount === 1);
    assert.deepEqual([fired, listener.length, listener.closeCount], [0, 0, 0]);
  });
}

Deno.test("a killed host's blocked connection attempt never reaches the server", async () => {
  await using stack = new AsyncDisposableStack();
  const { loopback, hosts, host, accepted } = await setUpConnection(stack);
  const partition = hosts.network.injectFault(HOLD);
  host.connect(0, new RecordingHandler());
  host.kill(() => {});
  partition.heal();
  await loopback.flushLoopback();
  assert.equal(accepted.length, 1);
});

Deno.test("a crash discards the bytes and FIN of a closed connection that a partition blocks", async () => {
  await using loopback = new Loopback();
  const { port, accepted } = await loopback.listen();
  await using hosts = new TestHosts([{ host: LOOPBACK, port }]);
  const { host } = hosts.add();
  const listener = new RecordingHandler();
  const connection = host.connect(0, listener);
  await waitUntil(() => listener.openCount === 1 && accepted.length === 1);
  const partition = hosts.network.injectFault(HOLD);
  connection.write(Uint8Array.of(1));
  host.disconnect(connection);
  host.kill(() => {});
  partition.heal();
  await loopback.flushLoopback();
  assert.equal(accepted[0].length, 0);
  assert.ok(accepted[0].isOpen);
});

/** A host with a flow to a UDP echo server. */
async function setUpUdpEcho(stack: AsyncDisposableStack) {
  const [served, echoed] = [[], []];
  const server = stack.use(createSocket("udp4")).on("message", (datagram, { port }) => {
    served.push(String(datagram));
    server.send(datagram, port, LOOPBACK);
  });
  await once(server.bind(0, LOOPBACK), "listening");
  const hosts = stack.use(new TestHosts([{ host: LOOPBACK, port: server.address().port }]));
  const { host } = hosts.add();
  const flow = host.openUdpFlow(0, (datagram) => echoed.push(String(Buffer.from(datagram))));
  const send = (text) => flow.send(Buffer.from(text));
  return { network: hosts.network, flow, send, served, echoed };
}

Deno.test("a partition drops datagrams, in-flight ones included, and a reset closes no flow", async () => {
  await using stack = new AsyncDisposableStack();
  const { network, send, served, echoed } = await setUpUdpEcho(stack);
  const slow = network.injectFault(createDelay(5));
  send("in flight");
  const partition = network.injectFault(HOLD);
  send("partitioned");
  partition.heal({ reset: true });
  send("after");
  assert.deepEqual(served, []);
  await waitUntil(() => echoed.length > 0);
  assert.deepEqual([served, echoed], [["after"], ["after"]]);
  assert.deepEqual(
    [partition.counters.flows, partition.counters.datagrams, partition.counters.resets],
    [1, 1, 0],
  );
  assert.equal(slow.counters.datagrams, 4);
});

Deno.test("a flow still works after its socket was released", async () => {
  await using stack = new AsyncDisposableStack();
  const { flow, send, echoed } = await setUpUdpEcho(stack);
  for (const text of ["before", "after"]) {
    send(text);
    await waitUntil(() => echoed.includes(text));
    flow.releaseSocket();
  }
  assert.deepEqual(echoed, ["before", "after"]);
});

Deno.test("a throttle does not split a datagram", async () => {
  await using stack = new AsyncDisposableStack();
  const { network, send, echoed } = await setUpUdpEcho(stack);
  network.injectFault({ kind: "throttle", bytesPerSecond: 20_000 });
  send("x".repeat(500));
  await waitUntil(() => echoed.length > 0);
  assert.equal(echoed[0].length, 500);
});

Deno.test("an observer gets responses from a running host, and late ones from a paused host", async () => {
  await using hosts = new TestHosts([]);
  const { host } = hosts.add();
  const responses = [];
  const flow = host.openObserverFlow(
    0,
    (request) => flow.send(request),
    ([n]) => responses.push(n),
  );
  const sendRequest = (n, size = 1) => flow.sendBack(new Uint8Array(size).fill(n));
  sendRequest(1);
  host.pause();
  sendRequest(2, MB);
  // The buffer is full by now.
  sendRequest(3);
  assert.deepEqual(responses, [1]);
  host.resume();
  const partition = hosts.network.injectFault(HOLD, "outbound");
  sendRequest(4);
  partition.heal();
  sendRequest(5);
  host.kill(() => {});
  sendRequest(6);
  assert.deepEqual(responses, [1, 2, 5]);
});
