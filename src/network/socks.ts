import { Buffer } from "node:buffer";
import type { Socket } from "node:net";

// SOCKS 5, as in RFC 1928: only CONNECT to an IPv4 address, and without a password.
const NO_PASSWORD = Buffer.of(5, 0);
const CONNECT_IPV4 = Buffer.of(5, 1, 0, 1);
const REQUEST_BYTES = 10;
const GRANTED = Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0);

/**
 * Finds the target for the port that a SOCKS client requests, and closes `socket` if there is none.
 * The requested host is ignored.
 */
export function readSocksRequest<Target extends { requestedPort: number }>(
  socket: Socket,
  targets: Target[],
  onRequest: (target: Target) => void,
): void {
  let received = Buffer.alloc(0);
  let isMethodSent = false;
  const closeSocket = () => socket.destroy();
  const onData = (bytes: Buffer) => {
    received = Buffer.concat([received, bytes]);
    if (received.length < 2 || received.length < 2 + received[1]) return;
    if (!isMethodSent) socket.write(NO_PASSWORD);
    isMethodSent = true;
    const request = received.subarray(2 + received[1]);
    if (request.length < REQUEST_BYTES) return;
    const target = targets.find(({ requestedPort }) =>
      requestedPort === request.readUInt16BE(REQUEST_BYTES - 2)
    );
    if (!target || !CONNECT_IPV4.equals(request.subarray(0, CONNECT_IPV4.length))) {
      return closeSocket();
    }
    socket.off("data", onData).off("end", closeSocket).off("error", closeSocket);
    socket.pause().write(GRANTED);
    onRequest(target);
  };
  socket.on("data", onData).on("end", closeSocket).on("error", closeSocket);
}
