import { isIPv6 } from "node:net";
import { type Endpoint, formatEndpoint } from "../network/socket.ts";

/** The connection settings that a URL scheme implies. An absent key leaves the choice to the scenario. */
interface Scheme {
  tls?: boolean;
  sasl?: boolean;
  defaultPort?: number;
}

/** The connection strings that a registry's own clients accept. */
export interface ConnectSyntax {
  /** A valid string, for error messages. */
  example: string;
  /** By conventional spelling. Matching ignores case. */
  schemes: Record<string, Scheme>;
  /** If absent, each address is a URL of its own, and its scheme has the default port. */
  defaultPort?: number;
  /** A `chroot` applies to all servers, and a `base` path only to its own. */
  path?: "chroot" | "base";
  /** The query parameter that lists further servers. */
  serversParameter?: string;
  /** Paths that are part of a client's URL, and name nothing on the server. */
  ignoredPath?: RegExp;
  alpn?: Endpoint["alpn"];
}

export interface ServerAddress {
  /** A key of `ConnectSyntax.schemes`. */
  scheme?: string;
  host: string;
  port: number;
  /** Empty, or with a leading and no trailing slash. */
  path: string;
}

/** `message` continues a sentence about `registry.connect`, and never quotes the input. */
export class ConnectStringError extends Error {}

const ADDRESS = /^(?:([\w+]+):\/\/)?(\[[^\]]*\]|[^:/]*)(?::(\d+))?(\/.*)?$/s;
const HOST = /^(?:\[[\da-f:]+\]|[\w-]+(?:\.[\w-]+)*\.?)$/;
const CHROOT = /^(?:\/(?!\.\.?(?:\/|$))[^/\p{C}]+)*$/u;
const MAX_PORT = 65_535;

/** Parses comma-separated addresses. Throws a `ConnectStringError` if one is malformed. */
export function parseConnectString(text: string, syntax: ConnectSyntax): ServerAddress[] {
  if (/@|[?&;]\s*(?:username|password)=/i.test(text)) {
    throw new ConnectStringError(
      'must contain no user name or password. Put them in "credentials".',
    );
  }
  const { serversParameter, example } = syntax;
  const list = serversParameter ? text.replaceAll(`?${serversParameter}=`, ",") : text;
  if (/[?#]/.test(list) || list !== text && list.includes("&")) {
    const exception = serversParameter ? ` other than "${serversParameter}"` : "";
    throw new ConnectStringError(
      `must have no fragment or query parameter${exception}. Write it as in ${example}`,
    );
  }
  const addresses = list.split(",").map((address) => address.trim()).filter(Boolean);
  if (addresses.length > 0) return addresses.map((address) => parseServerAddress(address, syntax));
  throw new ConnectStringError(`names no server. Write it as in ${example}`);
}

function parseServerAddress(text: string, syntax: ConnectSyntax): ServerAddress {
  const createError = (problem: string) =>
    new ConnectStringError(`${problem}. Write it as in ${syntax.example}`);
  const match = ADDRESS.exec(text);
  if (!match && isIPv6(text.replace(/^\w+:\/\//, "").split("/")[0])) {
    throw createError("has an IPv6 address without square brackets");
  }
  if (!match) throw createError("has an address that is not a host with an optional port");
  const [, writtenScheme, writtenHost, writtenPort, writtenPath = ""] = match;

  const schemes = Object.keys(syntax.schemes);
  const scheme = schemes.find((name) => name.toLowerCase() === writtenScheme?.toLowerCase());
  if (!scheme && (writtenScheme || syntax.defaultPort === undefined)) {
    throw createError(`has an address whose scheme is not one of ${schemes.join(", ")}`);
  }
  // The URL parser gives each host one spelling, but would also drop tabs and accept a backslash.
  const hostname = !/[\s\\]/.test(writtenHost) && URL.parse(`http://${writtenHost}`)?.hostname;
  if (!hostname || !HOST.test(hostname)) throw createError("has an invalid host name");
  const port = Number(writtenPort ?? syntax.defaultPort ?? syntax.schemes[scheme!].defaultPort);
  if (port < 1 || port > MAX_PORT) throw createError(`has a port outside 1 to ${MAX_PORT}`);

  const path = syntax.ignoredPath?.test(writtenPath) ? "" : writtenPath.replace(/\/$/, "");
  if (path && !syntax.path) throw createError("has a path after the host");
  if (/[\s;]|:\/\//.test(path)) {
    throw createError(
      'has whitespace, ";" or a second URL in a path. Separate servers with commas',
    );
  }
  if (/\$|\{\{/.test(path)) throw createError("has a placeholder in a path, which is not expanded");
  if (syntax.path === "chroot" && !CHROOT.test(path)) {
    throw createError("has a chroot that is not a valid node path");
  }
  return { scheme, host: hostname.replace(/^\[|\]$/g, ""), port, path };
}

/**
 * Gives every address the chroot, and the scheme, that one of them has for the whole cluster.
 * Throws a `ConnectStringError` if two of them differ.
 */
export function applySharedParts(
  addresses: ServerAddress[],
  syntax: ConnectSyntax,
): ServerAddress[] {
  if (syntax.defaultPort === undefined) return addresses;
  const findOnly = (noun: string, values: (string | undefined)[]) => {
    const [first, second] = new Set(values.filter(Boolean));
    if (second === undefined) return first;
    throw new ConnectStringError(`has two ${noun}, ${first} and ${second}. Keep one.`);
  };
  const path = findOnly("chroots", addresses.map(({ path }) => path)) ?? "";
  // A scheme that implies no connection setting is dropped.
  const scheme = findOnly(
    "schemes",
    addresses.map(({ scheme }) => scheme).filter((name) => name && "tls" in syntax.schemes[name]),
  );
  return addresses.map((address) => ({ ...address, scheme, path }));
}

export function formatServerAddress({ scheme, host, port, path }: ServerAddress): string {
  return `${scheme ? `${scheme}://` : ""}${formatEndpoint({ host, port })}${path}`;
}

/** `address` is one entry of a validated scenario's `registry.connect`. */
export function parseEndpoint(address: string, syntax: ConnectSyntax): Endpoint {
  const { scheme, host, port } = parseServerAddress(address, syntax);
  const tls = scheme && syntax.schemes[scheme].tls;
  return { host, port, ...syntax.alpn && { alpn: syntax.alpn }, ...tls && { tls: {} } };
}
