import type { ClientDriver } from "../../../client/client_driver.ts";
import type { SourceDetector } from "../../../network/proxy.ts";
import { getServerNode } from "../../../network/rule.ts";
import { createClientFactory } from "../client/client.ts";
import type { ClientSettings } from "../settings.ts";

/** After the size, the API key and version, and the correlation id. */
const CLIENT_ID_LENGTH_OFFSET = 12;
const CLIENT_ID_OFFSET = 14;

/** A broker's node id is in the client id of its requests: `raft-client-2`, `broker-2-fetcher-0`, `2`. */
export const identifyByClientId: SourceDetector = (request) => {
  if (request.length < CLIENT_ID_OFFSET) return "incomplete";
  const end = CLIENT_ID_OFFSET + request.readInt16BE(CLIENT_ID_LENGTH_OFFSET);
  if (request.length < end) return "incomplete";
  const [nodeId] = /\d+/.exec(request.toString("latin1", CLIENT_ID_OFFSET, end)) ?? [];
  return Number(nodeId) > 0 ? getServerNode(Number(nodeId) - 1) : "unknown";
};

export default {
  createClientFactory,
  sourceDetectors: { "client id": identifyByClientId },
} satisfies ClientDriver<ClientSettings>;
