import { Buffer } from "node:buffer";
import type { ServerProbe } from "../../../../driver/registry_driver.ts";
import { sendProbeRequest } from "../../../../network/probe_request.ts";
import type { Endpoint } from "../../../../network/socket.ts";
import {
  decodeMetadata,
  encodeInt,
  encodeMetadataRequest,
  getBrokerStatus,
  METADATA,
  TOPIC,
} from "../wire/metadata.ts";

/** After the size and the correlation id. */
const BODY_OFFSET = 8;

function encodeRequest(api: { apiKey: number; apiVersion: number }, ...body: Buffer[]): Buffer {
  const header = [encodeInt(2, api.apiKey), encodeInt(2, api.apiVersion)];
  // The correlation id is 0, and the client id null.
  const content = Buffer.concat([...header, encodeInt(4, 0), encodeInt(2, -1), ...body]);
  return Buffer.concat([encodeInt(4, content.length), content]);
}

const API_VERSIONS_REQUEST = encodeRequest({ apiKey: 18, apiVersion: 0 });
const METADATA_REQUEST = encodeRequest(METADATA, encodeMetadataRequest(TOPIC));

async function sendRequest(endpoint: Endpoint, request: Buffer): Promise<Buffer> {
  const isComplete = (response: Buffer) =>
    response.length >= 4 && response.length >= 4 + response.readInt32BE();
  const response = await sendProbeRequest(endpoint, request, isComplete);
  if (!isComplete(response)) throw new Error("The broker closed the connection.");
  return response;
}

export function createBrokerProbe(
  nodeId: number,
  clientEndpoint: Endpoint,
  controllerEndpoint: Endpoint,
): ServerProbe {
  let inSync = 0;
  return {
    async getStatus() {
      const response = await sendRequest(clientEndpoint, METADATA_REQUEST).catch(() => undefined);
      if (!response) {
        // A broker accepts no clients until the controllers have a quorum.
        await sendRequest(controllerEndpoint, API_VERSIONS_REQUEST);
        return { role: "fenced", serving: false };
      }
      const metadata = decodeMetadata(response.subarray(BODY_OFFSET));
      inSync = metadata.partition?.inSync.length ?? 0;
      // Node ids count from 1.
      const inSyncIndexes = metadata.partition?.inSync.map((id) => id - 1);
      return { ...getBrokerStatus(metadata, nodeId), inSyncIndexes };
    },
    getCounters: () => Promise.resolve({ inSync }),
  };
}
