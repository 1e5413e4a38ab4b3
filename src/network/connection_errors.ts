import { getErrorMessage } from "../common/errors.ts";
import { ProbeTimeoutError } from "./probe_request.ts";
import type { Endpoint } from "./socket.ts";

/** A server accepted the connection and closed it without a response. */
export class ClosedByPeerError extends Error {}

/** `failure` is undefined if the socket closed without an error. */
export function isClosedByPeer(failure: unknown): boolean {
  const { code = "" } = Object(failure);
  return failure === undefined || failure instanceof ClosedByPeerError ||
    ["ECONNRESET", "EPIPE"].includes(code);
}

/** Returns the predicate of a sentence about an unresponsive server: the cause and a remedy. */
export function describeConnectionError({ tls }: Endpoint, failure: unknown): string {
  const [{ code = "" }, message] = [Object(failure), getErrorMessage(failure).trim()];
  if (failure instanceof ProbeTimeoutError) {
    // A TLS port keeps waiting after a plaintext request that is shorter than a record header.
    const tlsHint = tls ? "" : ", or may require TLS on that port";
    return `timed out (${message}). It may be overloaded or unreachable${tlsHint}.`;
  }
  if (code === "ECONNREFUSED") return "refuses connections: nothing listens on that port.";
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return `has a certificate for another name (${message}). ` +
      "Connect by that name, or set it as registry.tls.serverName.";
  }
  if (/alert/i.test(`${code} ${message}`)) {
    return `rejected the TLS handshake (${message}). ` +
      "If it requires a client certificate, check registry.tls.cert and key.";
  }
  if (/cert/i.test(`${code} ${message}`)) {
    return `has a certificate that is not trusted (${message}). ` +
      "If a private CA signed it, set registry.tls.ca to the CA's certificate.";
  }
  const description = isClosedByPeer(failure)
    ? "closes the connection without a response"
    : `fails (${message})`;
  // For example, a name that does not resolve.
  if (!isClosedByPeer(failure) && !/^$|SSL|TLS/.test(code)) return `${description}.`;
  return tls
    ? `${description}. It may not support TLS on that port, or may require a client certificate.`
    : `${description}. It may require TLS on that port.`;
}

/** The remedy for an authentication failure, without a full stop. */
export function formatCredentialsHint(credentials: unknown): string {
  return `${credentials ? "Check the" : "Set a"} user name and password in registry.credentials`;
}
