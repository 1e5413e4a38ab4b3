import { isIPv4, isIPv6, type Socket } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** Paths of PEM files, so that the object never contains a key. */
export interface TlsFiles {
  ca?: string;
  cert?: string;
  key?: string;
  serverName?: string;
}

export interface Endpoint {
  host: string;
  port: number;
  tls?: TlsFiles;
  /** The protocol to request in a TLS handshake, such as `h2`. */
  alpn?: string;
  /** Clients connect from many loopback source addresses. Requires Linux. */
  useManySourceAddresses?: boolean;
}

/** Does not resolve `host`, because the result of a lookup can change. */
export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || isIPv4(host) && host.startsWith("127.");
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Closes `socket` with a TCP reset if it is still connected. */
export function resetSocket(socket: Socket): void {
  // A reset fails between the request for a FIN and its transmission.
  const sendingFin = socket.writableEnded && socket.writableLength === 0 &&
    !socket.writableFinished;
  if (socket.connecting || socket.destroyed || sendingFin) socket.destroy();
  else socket.resetAndDestroy();
}
