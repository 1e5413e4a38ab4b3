import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:tls";
import { createTempDirectory } from "../process/supervised_process.ts";
import { createAuthority } from "./certificates_testing.ts";
import { createRandomBytes, HOLD, Loopback, MB, Peer, waitUntil } from "./loopback_testing.ts";
import { sendProbeRequest } from "./probe_request.ts";
import { LOOPBACK } from "./socket.ts";
import { loadTlsOptions } from "./tls.ts";

async function startEchoServer({ cert, key }) {
  const accepted: Peer[] = [];
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (socket) => {
    accepted.push(new Peer(socket));
    socket.pipe(socket);
  });
  await once(server.listen({ host: LOOPBACK, port: 0 }), "listening");
  const close = () => once(server.close(), "close");
  return { port: server.address().port, accepted, [Symbol.asyncDispose]: close };
}

Deno.test("TLS", async (t) => {
  await using directory = createTempDirectory();
  const { ca, issueCertificate } = createAuthority(directory.path);
  await using server = await startEchoServer(issueCertificate("server"));
  await using misnamed = await startEchoServer(issueCertificate("misnamed", "DNS:other.invalid"));
  await using loopback = new Loopback();
  const echo = (port, tls) =>
    sendProbeRequest(
      { host: LOOPBACK, port, tls },
      Buffer.from("hello"),
      ({ length }) => length === 5,
    );

  await t.step("a connection's bytes pass through faults, and a reset ends it", async () => {
    const { connection, handler } = loopback.connect(server.port, { ca });
    await waitUntil(() => handler.openCount === 1);
    const [bytes, partition] = [
      createRandomBytes(4 * MB),
      loopback.network.injectFault(HOLD, "inbound"),
    ];
    connection.write(bytes);
    await waitUntil(() => partition.counters.bytes > 0);
    assert.equal(handler.length, 0);
    partition.heal();
    await waitUntil(() => handler.length >= bytes.length);
    assert.ok(handler.bytes.equals(bytes));
    loopback.network.reset();
    await waitUntil(() => server.accepted[0].closed && loopback.network.links.size === 0);
    assert.equal(handler.closeCount, 1);
  });

  await t.step("a trusted server with the expected name receives the request", async () => {
    assert.equal(String(await echo(server.port, { ca })), "hello");
    assert.equal(String(await echo(misnamed.port, { ca, serverName: "other.invalid" })), "hello");
  });

  await t.step("errors name the unusable file", () => {
    const [one, other] = [issueCertificate("one"), issueCertificate("other")];
    assert.throws(() => loadTlsOptions({ ca: `${ca}.none` }), /\.none as registry\.tls\.ca/);
    assert.throws(() => loadTlsOptions({ ca: one.key }), /contains no CERTIFICATE/);
    assert.throws(() => loadTlsOptions({ cert: one.cert, key: other.key }), /is not the key of/);
    assert.ok(loadTlsOptions({ cert: one.bundle, key: one.bundle }).key);
  });

  await t.step("an untrusted server receives no data", async () => {
    const untrusted = createAuthority(directory.path, "untrusted");
    const sent = () => [...server.accepted, ...misnamed.accepted].filter(({ length }) => length);
    const sentBefore = sent().length;
    for (
      const [port, tls] of [
        [server.port, {}],
        [server.port, { ca: untrusted.ca }],
        [server.port, { ca, serverName: "other.invalid" }],
        [misnamed.port, { ca }],
      ]
    ) {
      await assert.rejects(echo(port, tls), /certificate/);
      const { handler } = loopback.connect(port, tls);
      await waitUntil(() => handler.closeCount === 1);
      assert.equal(handler.openCount, 0);
    }
    assert.equal(sent().length, sentBefore);
  });
});
