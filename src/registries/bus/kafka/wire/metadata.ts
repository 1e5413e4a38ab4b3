// kafkajs stops at Metadata v6. The leader epoch needs v7, and authorized operations v8.
import { Buffer } from "node:buffer";
import { range } from "../../../../common/collections.ts";
import type { ServerStatus } from "../../../../driver/registry_driver.ts";

/** The topic on brokers that the run starts. */
export const TOPIC = "rollcall-registry";
export const METADATA = { apiKey: 3, apiVersion: 8, apiName: "Metadata" };

export function encodeInt(bytes: number, value: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeIntBE(value, 0, bytes);
  return buffer;
}

/** Encodes the body of a request for `topic`, without automatic topic creation. */
export function encodeMetadataRequest(topic: string, includeOperations = false): Buffer {
  const [autoCreate, clusterOperations, topicOperations] = [0, 0, Number(includeOperations)];
  const topics = [encodeInt(4, 1), encodeInt(2, topic.length), Buffer.from(topic)];
  return Buffer.concat([...topics, Buffer.of(autoCreate, clusterOperations, topicOperations)]);
}

/** Decodes a response body. `partition` is the topic's only one, if the broker knows it. */
export function decodeMetadata(body: Buffer) {
  let offset = 0;
  const readInt = (bytes: number) => body.readIntBE((offset += bytes) - bytes, bytes);
  const readString = () => {
    const length = Math.max(0, readInt(2));
    return body.toString("utf8", offset, offset += length);
  };
  const readArray = <T>(readItem: () => T) => range(readInt(4)).map(readItem);
  const response = {
    throttleMs: readInt(4),
    brokers: readArray(() => (
      { nodeId: readInt(4), host: readString(), port: readInt(4), rack: readString() }
    )),
    clusterId: readString(),
    controllerId: readInt(4),
    topics: readArray(() => ({
      error: readInt(2),
      name: readString(),
      internal: readInt(1),
      partitions: readArray(() => ({
        error: readInt(2),
        index: readInt(4),
        leader: readInt(4),
        epoch: readInt(4),
        replicas: readArray(() => readInt(4)),
        inSync: readArray(() => readInt(4)),
        offline: readArray(() => readInt(4)),
      })),
      authorizedOperations: readInt(4),
    })),
  };
  const { brokers, controllerId, topics: [topic] } = response;
  return { brokers, controllerId, topic, partition: topic.partitions.at(0) };
}

export type Metadata = ReturnType<typeof decodeMetadata>;

/** The role of broker `nodeId` in the partition. Without `nodeId`, it is taken to be no replica. */
export function getBrokerStatus({ partition }: Metadata, nodeId = -1): ServerStatus {
  if (!partition || partition.leader < 0) return { role: "leaderless", serving: false };
  if (partition.leader === nodeId) return { role: "leader", serving: true, term: partition.epoch };
  const leaderTerm = partition.epoch;
  if (!partition.replicas.includes(nodeId)) return { role: "bystander", serving: true, leaderTerm };
  const serving = partition.inSync.includes(nodeId);
  return { role: serving ? "follower" : "lagging", serving, leaderTerm };
}
