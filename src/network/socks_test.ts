import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { CLIENT, HOLD, Peer, SERVER, TestNetwork, waitUntil } from "./loopback_testing.ts";
import { startProxy } from "./proxy.ts";
import { LOOPBACK } from "./socket.ts";

const HANDSHAKE_BYTES = 12;

Deno.test("a SOCKS route forwards over a link to its targets only", async () => {
  await using stack = new AsyncDisposableStack();
  const echo = createServer((socket) => socket.on("error", () => {}).pipe(socket));
  await once(echo.listen({ host: LOOPBACK, port: 0 }), "listening");
  stack.defer(() => once(echo.close(), "close"));
  const [network, target] = [new TestNetwork(), { host: LOOPBACK, port: echo.address().port }];
  const targets = [{ requestedPort: 7, to: SERVER, target }];
  const proxy = await startProxy(network, { from: CLIENT, port: 0, targets });
  stack.defer(() => proxy.close());
  const requestPort = (port) => {
    const peer = new Peer(connect({ host: LOOPBACK, port: proxy.port }));
    peer.socket.write(Buffer.of(5, 1, 0, 5, 1, 0, 1, 127, 0, 0, 1, port >> 8, port & 255));
    return peer;
  };

  const partition = network.injectFault(HOLD);
  const [known, unknown] = [requestPort(7), requestPort(target.port)];
  await waitUntil(() => known.length === HANDSHAKE_BYTES && unknown.closed);
  known.socket.write("hello");
  assert.equal(partition.counters.attempts, 1);
  partition.heal();
  await waitUntil(() => known.text.endsWith("hello"));
  known.socket.end();
  await waitUntil(() => known.closed);
});
