import { z } from "zod";
import { findClosestName } from "../../../../common/suggest.ts";
import { propertyValueSchema } from "../../../../driver/java_settings.ts";
import { addProblem } from "../../../../validation/names.ts";
import { isMap } from "../../../../validation/problem.ts";

const positive = z.int().min(1);

const shape = {
  "min.insync.replicas": positive.optional(),
  "message.max.bytes": z.int().min(1024).optional(),
  // A failed leader is replaced within seconds.
  "broker.session.timeout.ms": positive.default(3000),
  "broker.heartbeat.interval.ms": positive.default(500),
  "replica.lag.time.max.ms": positive.default(3000),
  // Compaction happens within a run.
  "log.roll.ms": positive.default(10_000),
  "log.cleaner.backoff.ms": positive.default(2000),
  "log.cleaner.delete.retention.ms": positive.default(60_000),
  "log.cleaner.dedupe.buffer.size": positive.default(8 * 1024 ** 2),
  // Each centre is the only member of its consumer group.
  "group.initial.rebalance.delay.ms": z.int().min(0).default(0),
  "offsets.topic.num.partitions": positive.default(1),
  // A broker that starts before the others waits for them.
  "initial.broker.registration.timeout.ms": positive.default(3_600_000),
};

/** These would move files or ports, open a port beyond loopback, or let brokers bypass the links. */
const RESERVED_KEYS =
  /listener|^(?:node|broker)\.id$|^process\.roles$|log\.dirs?$|^controller\.quorum\.(?:voters|bootstrap|auto)|^security\.|reporters$/;

export const configSchema = z.object(shape).catchall(propertyValueSchema).superRefine(
  (config, context) => {
    for (const key of Object.keys(config)) {
      const problem = findKeyProblem(key);
      if (problem) addProblem(context, key, problem);
    }
  },
  { when: ({ value }) => isMap(value) },
);

/** Kafka ignores an unknown setting, so a typo would go unnoticed. */
function findKeyProblem(key: string): string | undefined {
  if (RESERVED_KEYS.test(key)) return "is set by Rollcall. Remove it.";
  if (!/^[a-z0-9]+(?:\.[a-z0-9]+)+$/.test(key)) {
    return "is not the name of a Kafka setting, which is in lower case with dots. Remove it.";
  }
  const suggestion = findClosestName(key, Object.keys(shape), 2);
  if (suggestion && suggestion !== key) {
    return `is not a Kafka setting. Did you mean "${suggestion}"?`;
  }
}

/** The broker settings that a topic can override, with their topic-level names. */
export const TOPIC_CONFIG_NAMES = {
  "min.insync.replicas": "min.insync.replicas",
  "message.max.bytes": "max.message.bytes",
  "log.roll.ms": "segment.ms",
  "log.cleaner.delete.retention.ms": "delete.retention.ms",
  "log.cleaner.min.cleanable.ratio": "min.cleanable.dirty.ratio",
};

/** Lists the keys of `config` that differ from the defaults and have no topic-level equivalent. */
export function listBrokerOnlyKeys(config: Record<string, unknown>): string[] {
  const defaults: Record<string, unknown> = configSchema.parse({});
  return Object.keys(config).filter((key) =>
    !(key in TOPIC_CONFIG_NAMES) && config[key] !== defaults[key]
  );
}

/** At start-up, a broker logs every setting that it knows. */
export function findIgnoredSetting(configuredKeys: string[], log: string): string | undefined {
  const knownKeys = [...log.matchAll(/^\t([\w.]+) = /gm)].map(([, key]) => key);
  const ignored = configuredKeys.find((key) => !knownKeys.includes(key));
  if (ignored === undefined) return undefined;
  const suggestion = findClosestName(ignored, knownKeys);
  return `It does not know the setting ${ignored} in registry.config, and would ignore it. ` +
    (suggestion ? `Did you mean "${suggestion}"?` : "Remove it.");
}
