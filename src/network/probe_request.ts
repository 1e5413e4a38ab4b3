import { Buffer } from "node:buffer";
import { addAbortListener } from "node:events";
import { connect } from "node:net";
import type { Endpoint } from "./socket.ts";
import { startTls } from "./tls.ts";

export const PROBE_TIMEOUT_MS = 2000;
const READ_BYTES = 32 * 1024;

/** `localAddress` is the source address of a connection without TLS. */
export type Destination = Endpoint & { localAddress?: string };
export type ProbeOptions = { timeoutMs?: number; signal?: AbortSignal };

/** The server did not respond within the request's timeout. */
export class ProbeTimeoutError extends Error {}

/** Sends `request` directly, bypassing all links, and reads until `isComplete` or EOF. */
export async function sendProbeRequest(
  endpoint: Destination,
  request: Uint8Array,
  isComplete: (response: Buffer) => boolean = () => false,
  { timeoutMs = PROBE_TIMEOUT_MS, signal }: ProbeOptions = {},
): Promise<Buffer> {
  const controller = new AbortController();
  using _abortListener = signal && addAbortListener(signal, () => controller.abort(signal.reason));
  const timer = setTimeout(
    () => controller.abort(new ProbeTimeoutError(`no response within ${timeoutMs} ms`)),
    timeoutMs,
  );
  try {
    let response = Buffer.alloc(0);
    const exchange = endpoint.tls
      ? sendOverTls
      : endpoint.localAddress
      ? sendFromAddress
      : sendOverTcp;
    for await (const chunk of exchange(endpoint, request, controller.signal)) {
      response = Buffer.concat([response, chunk]);
      if (isComplete(response)) break;
    }
    return response;
  } catch (error) {
    throw controller.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
  }
}

/** Deno's own sockets take less CPU than those of `node:net`, and probes are frequent. */
async function* sendOverTcp({ host, port }: Endpoint, request: Uint8Array, signal: AbortSignal) {
  using connection = await Deno.connect({ hostname: host, port, signal });
  signal.onabort = () => connection.close();
  await connection.write(request);
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  for (let length; (length = await connection.read(buffer));) yield buffer.subarray(0, length);
}

function sendFromAddress(destination: Destination, request: Uint8Array, signal: AbortSignal) {
  const { host, port, localAddress } = destination;
  const socket = connect({ host, port, localAddress }, () => socket.write(request));
  signal.onabort = () => socket.destroy(signal.reason);
  return socket;
}

function sendOverTls(
  { host, port, tls, alpn }: Endpoint,
  request: Uint8Array,
  signal: AbortSignal,
) {
  const socket = startTls(connect({ host, port }), host, tls!, alpn);
  signal.onabort = () => socket.destroy(signal.reason);
  return socket.on("secureConnect", () => socket.write(request));
}
