import { z } from "zod";
import { mapValues, range } from "../../../common/collections.ts";
import { findClosestName } from "../../../common/suggest.ts";
import { formatProperties, propertyValueSchema } from "../../../driver/java_settings.ts";
import { createMajorityQuorum, type Quorum } from "../../../model/quorum.ts";
import { isOlderVersion } from "../../../process/tools.ts";
import { addProblem } from "../../../validation/names.ts";
import { isMap } from "../../../validation/problem.ts";

type QuorumSettings = { servers: number; config: Record<string, unknown> };

/** Reads `group.<id>` and `weight.<server id>` as ZooKeeper's QuorumHierarchical does. */
export function getQuorum({ servers, config }: QuorumSettings): Quorum {
  const findEntries = (prefix: string) =>
    Object.entries(config).filter(([key]) => key.startsWith(prefix))
      .map(([key, value]) => [Number(key.slice(prefix.length)), String(value)] as const);
  const weights = new Map(findEntries("weight."));
  const groups = findEntries("group.").map(([, ids]) => ids.split(":").map(Number));
  if (groups.length === 0) return createMajorityQuorum(servers);
  return groups.map((ids) =>
    range(servers).map((index) => ids.includes(index + 1) ? Number(weights.get(index + 1) ?? 1) : 0)
  ).filter((group) => group.some((weight) => weight > 0));
}

export const MAX_INT = 2 ** 31 - 1;
const positiveInt = z.int().min(1).max(MAX_INT);

/** The server compares these with "yes" or "no", and ignores any other value. */
const YES_NO_KEYS = ["forceSync", "leaderServes", "skipACL"];
/** The server uses its default if one of these is not an integer. */
const INTEGER_KEYS = ["globalOutstandingLimit", "jute.maxbuffer", "preAllocSize", "snapCount"];

/** The server exits at start if one of these is not true or false. */
const BOOLEAN_KEYS = [
  "localSessionsEnabled",
  "localSessionsUpgradingEnabled",
  "syncEnabled",
  "standaloneEnabled",
  "sslQuorum",
  "portUnification",
  "sslQuorumReloadCertFiles",
  "jvm.pause.monitor",
  "multiAddress.enabled",
  "multiAddress.reachabilityCheckEnabled",
];
/** The server exits at start if one of these is not an integer, or is below a positive minimum. */
const MINIMUMS = new Map([
  ["connectToLearnerMasterLimit", 0],
  ["autopurge.snapRetainCount", 0],
  ["quorum.cnxn.threads.size", 0],
  ["jvm.pause.info-threshold.ms", 0],
  ["jvm.pause.warn-threshold.ms", 0],
  ["jvm.pause.sleep.time.ms", 0],
  ["multiAddress.reachabilityCheckTimeoutMs", 0],
  ["nio.numSelectorThreads", 1],
  ["commitProcessor.maxCommitBatchSize", 1],
  ["intBufferStartingSizeBytes", 32],
]);
/** The server exits at start on any other value. */
const CHOICES = new Map([
  ["electionAlg", ["3"]],
  [
    "serverCnxnFactory",
    ["NIO", "Netty"].map((name) => `org.apache.zookeeper.server.${name}ServerCnxnFactory`),
  ],
  [
    "watchManagerName",
    ["", "Optimized"].map((name) => `org.apache.zookeeper.server.watch.WatchManager${name}`),
  ],
]);
/** These need a JAAS file or client credentials, which servers that Rollcall starts never have. */
const AUTHENTICATION_KEYS = [
  "quorum.auth.enableSasl",
  "quorum.auth.learnerRequireSasl",
  "quorum.auth.serverRequireSasl",
  "sessionRequireClientSASLAuth",
  "enforce.auth.enabled",
];
/** The server reads every key with one of these prefixes as part of a hierarchical quorum. */
const QUORUM_PREFIX = /^(?:group|weight)/;

const shape = {
  tickTime: positiveInt.default(500),
  initLimit: positiveInt.default(20),
  syncLimit: positiveInt.default(5),
  minSessionTimeout: positiveInt.default(1),
  maxSessionTimeout: positiveInt.default(MAX_INT),
  // All clients connect from one address, and simultaneously.
  maxClientCnxns: z.int().min(0).default(0),
  clientPortListenBacklog: positiveInt.default(4096),
};

/** Checked for misspellings, because ZooKeeper silently ignores unknown keys. */
const KNOWN_KEYS = [...Object.keys(shape), ...YES_NO_KEYS, ...INTEGER_KEYS];

/** These would move files or ports, listen beyond loopback, or let servers bypass the proxy. */
const RESERVED_KEYS =
  /^(?:data(?:Log)?Dir|(?:secure)?ClientPort(?:Address)?|server\..*|admin\..*|4lw\..*|metricsProvider\..*|reconfigEnabled|dynamicConfigFile|observerMasterPort|quorumListenOnAllIPs|peerType)$/i;

export const configSchema = z.object(shape).catchall(propertyValueSchema).superRefine(
  (config, context) => {
    for (const [key, value] of Object.entries(config)) {
      const problem = findKeyProblem(key) ?? findValueProblem(key, value);
      if (problem) addProblem(context, key, problem);
    }
    if (config.minSessionTimeout > config.maxSessionTimeout) {
      addProblem(context, "minSessionTimeout", "is above maxSessionTimeout. Lower it.");
    }
  },
  { when: ({ value }) => isMap(value) },
);

function findKeyProblem(key: string): string | undefined {
  if (!/^[\w.-]+$/.test(key)) return "is not a valid property name. Remove it.";
  if (RESERVED_KEYS.test(key)) return "is set by Rollcall. Remove it.";
  if (key === "oraclePath") {
    return "lets a file decide the quorum, so Rollcall could not measure outages. Remove it.";
  }
  if (QUORUM_PREFIX.test(key) && !/^(?:group|weight)\.\d{1,9}$/.test(key)) {
    return "must be group.<id> or weight.<server id>. Rename or remove it.";
  }
  if (key.startsWith("zookeeper.")) {
    return 'would be ignored, because the server adds "zookeeper." itself. Remove the prefix.';
  }
  const nearestKey = findClosestName(key, KNOWN_KEYS);
  if (nearestKey && nearestKey !== key && Math.abs(nearestKey.length - key.length) < 2) {
    return `is not a ZooKeeper setting. Did you mean "${nearestKey}"?`;
  }
}

function findValueProblem(key: string, value: unknown): string | undefined {
  const rejection = `cannot be ${JSON.stringify(value)}`;
  const isYesOrNo = typeof value === "boolean" || value === "yes" || value === "no";
  if (YES_NO_KEYS.includes(key) && !isYesOrNo) return `${rejection}. Use yes or no.`;
  if (INTEGER_KEYS.includes(key) && !/^\d+$/.test(String(value))) {
    return `must be an integer, not ${JSON.stringify(value)}. Use digits only.`;
  }
  const text = String(value).trim();
  if (BOOLEAN_KEYS.includes(key) && !/^(?:true|false)$/i.test(text)) {
    return `${rejection}. Use true or false.`;
  }
  if (AUTHENTICATION_KEYS.includes(key) && !isFalse(value)) {
    return `${rejection}: servers that Rollcall starts have no authentication. Remove it.`;
  }
  const minimum = key.startsWith("weight.") ? 0 : MINIMUMS.get(key);
  const integer = /^\d+$/.test(text) ? Number(text) : NaN;
  if (minimum !== undefined && !(integer >= minimum && integer <= MAX_INT)) {
    return `${rejection}. Use an integer from ${minimum} to ${MAX_INT}.`;
  }
  const choices = CHOICES.get(key);
  if (choices && !choices.includes(text)) return `${rejection}. Use ${choices.join(" or ")}.`;
  if (key === "autopurge.purgeInterval" && !/^-?\d{1,9}(?:ms|[smhd])?$/i.test(text)) {
    return `${rejection}. Use an integer number of hours.`;
  }
}

function isFalse(value: unknown): boolean {
  return /^\s*false\s*$/i.test(String(value));
}

/** Yields `[key, problem]` for each key that, with the other settings, prevents start-up. */
export function* findConflicts(
  { servers, version, config }: QuorumSettings & { version: string },
): Generator<[string, string]> {
  if (servers === 1 && isFalse(config.standaloneEnabled)) {
    yield ["standaloneEnabled", "cannot be false with one server. Remove it, or use 3 servers."];
  }
  if (!isFalse(config.sslQuorum ?? false) && !config["ssl.quorum.keyStore.location"]) {
    yield ["sslQuorum", "needs ssl.quorum.keyStore.location. Add that, or remove it."];
  }
  const hasPurgeUnit = /[a-z]/i.test(String(config["autopurge.purgeInterval"] ?? ""));
  if (hasPurgeUnit && isOlderVersion(version, "3.10")) {
    yield [
      "autopurge.purgeInterval",
      "takes no unit before 3.10.0. Use an integer number of hours.",
    ];
  }
  const quorumKeys = Object.keys(config).filter((key) => QUORUM_PREFIX.test(key));
  if (quorumKeys.length === 0) return;
  const groupedIds = quorumKeys.filter((key) => key.startsWith("group"))
    .flatMap((key) => String(config[key]).split(":"));
  const serverIds = range(servers).map((index) => index + 1);
  if (servers === 1) {
    yield [quorumKeys[0], "needs an ensemble. Remove it, or use 3 servers."];
  } else if (groupedIds.sort().join(":") !== serverIds.join(":")) {
    yield [
      quorumKeys[0],
      `needs each of the servers 1 to ${servers} in exactly one group, as in ` +
      `group.1: "${serverIds.join(":")}". Correct the groups.`,
    ];
  } else if (getQuorum({ servers, config }).length === 0) {
    yield [quorumKeys[0], "allows no quorum, since every weight is 0. Raise a weight."];
  }
}

export function formatZooCfg(settings: Record<string, string | number | boolean>): string {
  const formatValue = (value: string | number | boolean, key: string) =>
    YES_NO_KEYS.includes(key) && typeof value === "boolean" ? (value ? "yes" : "no") : value;
  return formatProperties(mapValues(settings, formatValue));
}
