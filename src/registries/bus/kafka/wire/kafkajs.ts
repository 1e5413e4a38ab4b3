// Patches to kafkajs. Only this directory uses its private modules, for which its version is pinned.
import Cluster from "kafkajs/src/cluster/index.js";
import RequestQueue from "kafkajs/src/network/requestQueue/index.js";

export { default } from "kafkajs";

// kafkajs busy-loops on this timer, with no delay, while no request is pending.
const { scheduleCheckPendingRequests } = RequestQueue.prototype;
RequestQueue.prototype.scheduleCheckPendingRequests = function () {
  if (this.pending.length > 0) scheduleCheckPendingRequests.call(this);
};

/** A log level is not enough: the environment could raise it, and credentials would be logged. */
export const createNullLogger = () => () => {};

/**
 * kafkajs consumes only in a group, and a group leaves records on the cluster. A consumer with this
 * group id gets an in-process coordinator, and only fetches from the brokers.
 */
export const LOCAL_GROUP_ID = "none";

const memberId = "only";
const resolveEmpty = () => Promise.resolve();

const localCoordinator = {
  isConnected: () => true,
  joinGroup({ groupProtocols: [{ name }] }: { groupProtocols: { name: string }[] }) {
    const members = [{ memberId }];
    return { generationId: 1, groupProtocol: name, leaderId: memberId, memberId, members };
  },
  syncGroup: ({ groupAssignment: [assignment] }: { groupAssignment: unknown[] }) => assignment,
  offsetFetch: ({ topics }: { topics: { topic: string; partitions: object[] }[] }) => ({
    responses: topics.map(({ topic, partitions }) => (
      { topic, partitions: partitions.map((partition) => ({ ...partition, offset: "-1" })) }
    )),
  }),
  offsetCommit: resolveEmpty,
  heartbeat: resolveEmpty,
  leaveGroup: resolveEmpty,
};

const { findGroupCoordinator } = Cluster.prototype;
Cluster.prototype.findGroupCoordinator = function (query: { groupId: string }) {
  if (query.groupId === LOCAL_GROUP_ID) return localCoordinator;
  return findGroupCoordinator.call(this, query);
};
