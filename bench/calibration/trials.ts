/** A preset, and the adapter of the real client that it simulates. */
export interface Pair {
  preset: string;
  adapter: string;
  /** The preset's settings, in addition to the trial's timers, that match the real client's. */
  scaled?: object;
}

/** A step that is applied to each preset and each real client, on its own group of kind `who`. */
export interface GroupStep {
  who: "app" | "surge" | "spare" | "web";
  [key: string]: unknown;
}

export interface Trial {
  name: string;
  pairs: Pair[];
  registry: { type: string; servers: number };
  timers: object;
  groupSteps?: GroupStep[];
  serverStep?: object;
  /** The fault itself does not unlist a live provider. */
  forbidsDropouts?: true;
  /** The start of the crashes, which is after the recovery of any client that recovers. */
  crashesAt: string;
}

const nodePairs = [{ preset: "one-shot", adapter: "node-zookeeper" }];
const curatorPairs = [
  { preset: "curator", adapter: "curator" },
  { preset: "dubbo", adapter: "dubbo" },
];

const zookeeper = {
  pairs: [...nodePairs, ...curatorPairs],
  registry: { type: "zookeeper", servers: 3 },
  timers: { sessionTimeout: "6s" },
};

const eureka = {
  // Netflix's client backs off for up to ten intervals.
  pairs: [{ preset: "spring-cloud", adapter: "eureka-java", scaled: { maxBackoff: "10s" } }],
  registry: { type: "eureka", servers: 1 },
  timers: { heartbeat: "1s", lease: "3s", fetchEvery: "1s", timeout: "2s" },
};

type Fault = Omit<Trial, keyof typeof zookeeper>;

const storm: Fault = {
  name: "storm",
  groupSteps: [{ at: "0s", do: "start", who: "surge", over: "2s" }],
  forbidsDropouts: true,
  crashesAt: "12s",
};

const expiry: Fault = {
  name: "expiry",
  groupSteps: [
    { at: "0s", do: "expire", who: "app", share: "50%" },
    { at: "0s", do: "expire", who: "web", share: "50%" },
  ],
  crashesAt: "18s",
};

const longPartition: Fault = {
  name: "long partition",
  groupSteps: [
    { at: "0s", do: "partition", who: "app", share: "50%", for: "14s" },
    { at: "0s", do: "partition", who: "web", share: "50%", for: "14s" },
  ],
  crashesAt: "32s",
};

const deletedNode: Fault = {
  name: "deleted node",
  // Not the group that crashes, since a crash would make a deleted node's absence correct.
  groupSteps: [{ at: "0s", do: "evict", who: "spare" }],
  crashesAt: "6s",
};

const restartAll = { at: "0s", do: "restart", who: "servers" };
// Longer than the session timeout, so that the outcome does not depend on the servers' start time.
const outage = { ...restartAll, downtime: "10s" };
const withData = { name: "restart with data", forbidsDropouts: true, crashesAt: "36s" } as const;
const withoutData = { name: "restart without data", crashesAt: "36s" };

const zookeeperTrials: Trial[] = [
  storm,
  expiry,
  longPartition,
  deletedNode,
  { ...withData, serverStep: outage },
  // Wiped servers refuse a client that has seen a later zxid than theirs. Writes by clients that
  // abandon their sessions would advance the zxid, and admit the clients that never do.
  ...[nodePairs, curatorPairs].map((pairs) => ({
    ...withoutData,
    pairs,
    serverStep: { ...outage, wipe: true },
  })),
].map((fault) => ({ ...zookeeper, ...fault }));

const eurekaTrials: Trial[] = [
  storm,
  longPartition,
  deletedNode,
  // Eureka keeps nothing on disk, so its data outlives a restart only in a peer.
  {
    ...withData,
    registry: { ...eureka.registry, servers: 2 },
    serverStep: { ...restartAll, who: "server-1" },
  },
  { ...withoutData, serverStep: restartAll },
].map((fault) => ({ ...eureka, ...fault }));

export const TRIALS = [...zookeeperTrials, ...eurekaTrials];
