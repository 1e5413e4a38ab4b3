import assert from "node:assert/strict";
import { ProbeTimeoutError, sendProbeRequest } from "./probe_request.ts";
import { LOOPBACK } from "./socket.ts";

/** Sends a request to a listener that never responds. */
async function sendUnansweredRequest(options, tls?) {
  using listener = Deno.listen({ hostname: LOOPBACK, port: 0 });
  const endpoint = { host: LOOPBACK, port: listener.addr.port, tls };
  await sendProbeRequest(endpoint, Uint8Array.of(0), undefined, options);
}

for (const [transport, tls] of [["TCP", undefined], ["TLS", {}]]) {
  Deno.test(`sendProbeRequest over ${transport} rejects after timeoutMs`, async () => {
    const request = sendUnansweredRequest({ timeoutMs: 20 }, tls);
    await assert.rejects(request, new ProbeTimeoutError("no response within 20 ms"));
  });

  Deno.test(`sendProbeRequest over ${transport} rejects with its signal's reason`, async () => {
    const signal = AbortSignal.timeout(20);
    const request = sendUnansweredRequest({ timeoutMs: 60_000, signal }, tls);
    await assert.rejects(request, (error) => error === signal.reason);
  });
}
