import { encodePaddedJson, parseJsonObject, parseRevision } from "../../../client/payload.ts";
import { getProviderAddress } from "../../../client/provider_address.ts";
import { mapValues } from "../../../common/collections.ts";
import type { ProviderState } from "../../../model/actions.ts";
import type { ClientSettings } from "../settings.ts";
import { NodePath } from "../wire/path.ts";

export interface Znode {
  path: NodePath;
  data: Uint8Array;
}

/** The client process that a znode describes. */
interface Registrant {
  id: number;
  service: string;
  /** Unix time in milliseconds, by the client's clock. */
  startedAt: number;
  payloadBytes: number;
}

/** The provider fields found in a znode's name or data. */
interface ParsedProvider {
  address?: string;
  service?: string;
  revision?: number;
}

/** The paths and encoding of registrations, for one value of `client.layout`. */
export interface ZnodeSchema {
  /** If false, an address may have several nodes at once. */
  hasOneNodePerAddress: boolean;
  getParentPath(service: string): NodePath;
  /** Paths that a subscribing consumer lists after the providers. */
  getAuxiliaryPaths?(service: string): NodePath[];
  /** Called once per client process. The result encodes each of its provider states. */
  createProviderEncoder(registrant: Registrant): (state: ProviderState) => Znode;
  encodeConsumer?(registrant: Registrant): Znode;
  /** Absent if names contain no provider fields. */
  parseName?(name: string): ParsedProvider;
  /** Absent if names contain all provider fields. */
  parseData?(data: Uint8Array): ParsedProvider;
}

function getIpAndPort(id: number): { ip: string; port: number } {
  const [ip, port] = getProviderAddress(id).split(":");
  return { ip, port: Number(port) };
}

/** Flattens a state. `revision` and `weight` override metadata keys of the same name. */
function toStringMap({ revision, weight, metadata }: ProviderState): Record<string, string> {
  return mapValues({ ...metadata, revision, weight }, String);
}

function parseRevisionText(text: unknown): number | undefined {
  return typeof text === "string" && /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

type Role = "provider" | "consumer";

function getRolePath(service: string, role: Role): NodePath {
  return new NodePath(`/service/${service}/${role}`);
}

export function getAddressNodePath(service: string, role: Role, id: number): NodePath {
  return getRolePath(service, role).getChild(getProviderAddress(id));
}

function createAddressNode(registrant: Registrant, role: Role, state?: ProviderState): Znode {
  const { id, service, payloadBytes } = registrant;
  return {
    path: getAddressNodePath(service, role, id),
    data: encodePaddedJson({ address: getProviderAddress(id), ...state }, payloadBytes),
  };
}

/** One parent node per service and role, with one child named after each address. */
export const addressSchema: ZnodeSchema = {
  hasOneNodePerAddress: true,
  getParentPath: (service) => getRolePath(service, "provider"),
  createProviderEncoder: (registrant) => (state) =>
    createAddressNode(registrant, "provider", state),
  encodeConsumer: (registrant) => createAddressNode(registrant, "consumer"),
  parseName: (address) => ({ address }),
  parseData: (data) => ({ revision: parseRevision(data) }),
};

const SHARED_PARENT_PATH = new NodePath("/config/servers");

/** The layout of common tutorials: one parent for all services, children named by start time. */
const sharedSchema: ZnodeSchema = {
  hasOneNodePerAddress: false,
  getParentPath: () => SHARED_PARENT_PATH,

  createProviderEncoder({ id, service, startedAt, payloadBytes }) {
    // `id` replaces the nanosecond digits, which makes each name unique.
    const path = SHARED_PARENT_PATH.getChild(`node_${startedAt}${String(id).padStart(6, "0")}`);
    const server = { ...getIpAndPort(id), serviceName: service, createTime: startedAt };
    return (state) => ({
      path,
      data: encodePaddedJson({ ...server, ...state.revision > 0 && state }, payloadBytes),
    });
  },

  parseData(data) {
    const { ip, port, serviceName, revision = 0 } = parseJsonObject(data);
    if (typeof ip !== "string" || typeof port !== "number") return {};
    if (typeof serviceName !== "string" || !Number.isInteger(revision)) return {};
    return { address: `${ip}:${port}`, service: serviceName, revision: revision as number };
  },
};

const getCuratorPath = (service: string) => new NodePath(`/services/${service}`);

/** Curator service discovery: its JSON serializer, with a string map as the payload. */
const curatorSchema: ZnodeSchema = {
  hasOneNodePerAddress: false,
  getParentPath: getCuratorPath,

  createProviderEncoder({ id, service, startedAt, payloadBytes }) {
    const uuid = crypto.randomUUID();
    const { ip, port } = getIpAndPort(id);
    return (state) => ({
      path: getCuratorPath(service).getChild(uuid),
      data: encodePaddedJson({
        name: service,
        id: uuid,
        address: ip,
        port,
        sslPort: null,
        payload: { ...toStringMap(state), "@class": "java.util.HashMap" },
        registrationTimeUTC: startedAt,
        serviceType: "DYNAMIC",
        uriSpec: null,
      }, payloadBytes),
    });
  },

  parseData(data) {
    const { address, port, payload } = parseJsonObject(data);
    if (typeof address !== "string" || typeof port !== "number") return {};
    return { address: `${address}:${port}`, revision: parseRevisionText(Object(payload).revision) };
  },
};

const encoder = new TextEncoder();

// Equivalents of Java's URLEncoder and URLDecoder.
const encodeFormValue = (text: string) => new URLSearchParams({ "": text }).toString().slice(1);
const decodeFormValue = (text: string) => new URLSearchParams(`=${text}`).get("")!;

function getDubboPath(service: string, category: string): NodePath {
  return new NodePath(`/dubbo/${encodeFormValue(service)}/${category}`);
}

function createDubboNode(
  { id, service, startedAt, payloadBytes }: Registrant,
  side: Role,
  origin: string,
  parameters: Record<string, string>,
): Znode {
  const formatName = (extraParameters = {}) => {
    const query = new URLSearchParams(
      { ...parameters, ...extraParameters, interface: service, side, timestamp: String(startedAt) },
    );
    query.sort();
    return encodeFormValue(`${origin}/${service}?${query}`);
  };
  const paddingLength = payloadBytes - formatName({ padding: "" }).length;
  const name = formatName(paddingLength > 0 && { padding: "x".repeat(paddingLength) });
  const path = getDubboPath(service, `${side}s`).getChild(name);
  return { path, data: encoder.encode(getIpAndPort(id).ip) };
}

/** Dubbo's interface-level registry. A node's name is its URL, so an update creates a new node. */
const dubboSchema: ZnodeSchema = {
  hasOneNodePerAddress: false,
  getParentPath: (service) => getDubboPath(service, "providers"),
  getAuxiliaryPaths: (service) =>
    ["configurators", "routers"].map((name) => getDubboPath(service, name)),

  createProviderEncoder(registrant) {
    const origin = `dubbo://${getProviderAddress(registrant.id)}`;
    return (state) => createDubboNode(registrant, "provider", origin, toStringMap(state));
  },

  encodeConsumer(registrant) {
    const origin = `consumer://${getIpAndPort(registrant.id).ip}`;
    return createDubboNode(registrant, "consumer", origin, {
      category: "consumers",
      check: "false",
    });
  },

  parseName(name) {
    const [, address, query] = /^dubbo:\/\/([^/?]+)[^?]*\?(.*)$/s.exec(decodeFormValue(name)) ?? [];
    return { address, revision: parseRevisionText(new URLSearchParams(query).get("revision")) };
  },
};

export const ZNODE_SCHEMAS: Record<ClientSettings["layout"], ZnodeSchema> = {
  address: addressSchema,
  shared: sharedSchema,
  curator: curatorSchema,
  dubbo: dubboSchema,
};
