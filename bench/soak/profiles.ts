import type { Sampler } from "./sampler.ts";

type Settings = Record<string, unknown>;

/** The registry-specific inputs of a mix. */
export interface Profile {
  registry: Settings;
  client: Settings;
  /** Returns the client settings of one group with subscriptions. */
  createConsumerSettings(): Settings;
  /** Names for single servers. */
  servers: string[];
  /** The servers on each side of a partition. */
  sides: [string[], string[]];
  /** Steps that restart whole tiers, or lose data. */
  clusterFaults: Settings[];
}

const LEADER_AND_OTHERS = ["leader", "follower", "server-1", "server-3"];
const ROLLING_RESTART = { do: "restart", who: "servers", batch: 1, every: "4s" };
const CRASH_ALL = { do: "restart", who: "servers", how: "crash" };

const QUORUM_OF_THREE: Pick<Profile, "servers" | "sides" | "clusterFaults"> = {
  servers: LEADER_AND_OTHERS,
  sides: [["server-1"], ["server-2", "server-3"]],
  clusterFaults: [
    ROLLING_RESTART,
    { do: "restart", who: "follower", wipe: true },
    CRASH_ALL,
    { ...CRASH_ALL, wipe: true },
  ],
};

export const PROFILES: Record<string, (sampler: Sampler) => Profile> = {
  zookeeper: (sampler) => ({
    registry: { servers: 3, heap: "256MB" },
    client: { sessionTimeout: sampler.pick("3s", "5s") },
    createConsumerSettings: () => ({ watch: sampler.pick("children", "persistent", "recursive") }),
    ...QUORUM_OF_THREE,
  }),

  kafka: (sampler) => ({
    registry: {
      servers: 3,
      centres: sampler.pick(2, 3),
      heap: "256MB",
      // Short enough for tombstones to expire and be compacted during a fault.
      centre: { forgetAfter: sampler.pick("3s", "60s") },
      config: { "log.roll.ms": 2000, "log.cleaner.delete.retention.ms": 5000 },
    },
    client: { lease: sampler.pick("3s", "6s"), renewEvery: "1s" },
    createConsumerSettings: () => ({ refreshEvery: sampler.pick("2s", "4s") }),
    servers: [...LEADER_AND_OTHERS, "centre-1", "centre-1", "centre-2", "centres"],
    sides: [["server-1", "centre-1"], ["server-2", "server-3", "centre-2"]],
    clusterFaults: [
      { ...ROLLING_RESTART, every: "10s" },
      { do: "restart", who: "centres" },
      { ...ROLLING_RESTART, who: "centres" },
      CRASH_ALL,
      { ...CRASH_ALL, wipe: true },
    ],
  }),

  eureka: (sampler) => ({
    registry: { servers: 3, heap: "256MB" },
    client: {},
    createConsumerSettings: () => ({ delta: sampler.pick(true, true, false) }),
    servers: ["server-1", "server-2", "server-3"],
    sides: [["server-1"], ["server-2", "server-3"]],
    clusterFaults: [{ ...ROLLING_RESTART, every: "10s" }, CRASH_ALL],
  }),

  dns: (sampler) => ({
    registry: { config: { "max-udp-size": sampler.pick(512, 1232) } },
    client: { ttl: sampler.pick("1s", "3s") },
    createConsumerSettings: () => ({ whenUnreachable: sampler.pick("keep", "empty") }),
    servers: ["server-1"],
    sides: [[], ["server-1"]],
    clusterFaults: [CRASH_ALL, { ...CRASH_ALL, wipe: true }, { do: "restart", who: "servers" }],
  }),

  etcd: (sampler) => ({
    // Compaction and snapshots happen during faults.
    registry: { servers: 3, config: { "auto-compaction-retention": "2s", "snapshot-count": 200 } },
    client: { lease: sampler.pick("3s", "6s"), renewEvery: "1s" },
    createConsumerSettings: () => ({}),
    ...QUORUM_OF_THREE,
  }),
};
