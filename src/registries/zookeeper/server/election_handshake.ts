import { Buffer } from "node:buffer";
import type { Rewrite } from "../../../network/proxy.ts";

// Handshake layout: protocol version and server id, 8 bytes each, then a length-prefixed address.
const ID_START = 8;
const ID_END = 16;
const ADDRESS_START = 20;

/**
 * A server sends its real address to a peer's election port. A peer with a higher id closes the
 * connection and connects to that address, which bypasses the proxy. If the handshake has only the
 * id, as in the first protocol version, the peer uses the address in its own configuration.
 */
export const stripHandshakeAddress: Rewrite = () => {
  let handshake: Buffer | undefined = Buffer.alloc(0);
  return (bytes) => {
    if (!handshake) return bytes;
    const buffered = handshake = Buffer.concat([handshake, bytes]);
    const end = buffered.length < ADDRESS_START
      ? Infinity
      : ADDRESS_START + buffered.readInt32BE(ID_END);
    if (buffered.length < end) return new Uint8Array();
    handshake = undefined;
    return Buffer.concat([buffered.subarray(ID_START, ID_END), buffered.subarray(end)]);
  };
};
