import { readFileSync } from "node:fs";
import { isIP, type Socket } from "node:net";
import process from "node:process";
import type { ConnectionOptions, SecureContext } from "node:tls";
import { getErrorMessage, InputError } from "../common/errors.ts";
import type { TlsFiles } from "./socket.ts";

const optionsCache = new WeakMap<TlsFiles, ConnectionOptions>();
const contextCache = new WeakMap<TlsFiles, SecureContext>();

function readPem(tls: TlsFiles, name: "ca" | "cert" | "key"): string | undefined {
  const path = tls[name];
  if (path === undefined) return undefined;
  try {
    const text = readFileSync(path, "utf8");
    const label = name === "key" ? "PRIVATE KEY" : "CERTIFICATE";
    if (text.includes("ENCRYPTED")) throw new Error("it is encrypted");
    // One file may contain both the key and the certificates.
    const blocks = text.match(new RegExp(`-----BEGIN [A-Z ]*${label}-----[^-]*-----END .*`, "g"));
    if (!blocks) throw new Error(`it contains no ${label} in PEM form`);
    return `${blocks.join("\n")}\n`;
  } catch (error) {
    throw new InputError(`Cannot use ${path} as registry.tls.${name}: ${getErrorMessage(error)}.`);
  }
}

/** With a mismatched key, a handshake would hang without an error. */
function isKeyPair(cert: string, key: string): boolean {
  const { createPrivateKey, X509Certificate } = process.getBuiltinModule("node:crypto");
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** The server's certificate is always verified: against `ca`, or else the default root CAs. */
export function loadTlsOptions(tls: TlsFiles): ConnectionOptions {
  return optionsCache.getOrInsertComputed(tls, () => {
    const [ca, cert, key] = (["ca", "cert", "key"] as const).map((name) => readPem(tls, name));
    if (cert && key && !isKeyPair(cert, key)) {
      throw new InputError(`${tls.key} is not the key of the certificate in ${tls.cert}.`);
    }
    return { ca, cert, key, servername: tls.serverName, rejectUnauthorized: true };
  });
}

/** Starts TLS on `socket`. The result emits `secureConnect` once `host` is verified. */
export function startTls(socket: Socket, host: string, tls: TlsFiles, alpn?: string): Socket {
  // Loaded lazily, to save start-up time and memory in every worker.
  const { connect, createSecureContext } = process.getBuiltinModule("node:tls");
  const options = loadTlsOptions(tls);
  return connect({
    socket,
    host,
    servername: options.servername ?? (isIP(host) ? undefined : host),
    ALPNProtocols: alpn ? [alpn] : undefined,
    rejectUnauthorized: options.rejectUnauthorized,
    secureContext: contextCache.getOrInsertComputed(tls, () => createSecureContext(options)),
  });
}
