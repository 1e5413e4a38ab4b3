import { z } from "zod";
import { suggestName } from "../../../common/suggest.ts";
import { propertyValueSchema } from "../../../driver/java_settings.ts";
import { LIMITS } from "../../../validation/limits.ts";
import { listLeaves, validateInput } from "../../../validation/problem.ts";

const MAX_INT = 2 ** 31 - 1;
const nonNegativeInt = z.int().min(0).max(MAX_INT).optional();
const positiveInt = z.int().min(1).max(MAX_INT).optional();
const flag = z.boolean().optional();

/** An allowlist of Eureka properties, because Spring silently ignores unknown ones. */
const shape = {
  "eureka.server.enable-self-preservation": flag,
  "eureka.server.renewal-percent-threshold": z.number().min(0).max(1).optional(),
  "eureka.server.renewal-threshold-update-interval-ms": positiveInt,
  "eureka.server.expected-client-renewal-interval-seconds": positiveInt,
  "eureka.server.eviction-interval-timer-in-ms": positiveInt,

  "eureka.server.use-read-only-response-cache": flag,
  "eureka.server.response-cache-update-interval-ms": positiveInt,
  "eureka.server.response-cache-auto-expiration-in-seconds": nonNegativeInt,
  "eureka.server.initial-capacity-of-response-cache": nonNegativeInt,
  "eureka.server.disable-delta": flag,
  "eureka.server.retention-time-in-m-s-in-delta-queue": nonNegativeInt,
  "eureka.server.delta-retention-timer-interval-in-ms": positiveInt,

  "eureka.server.max-time-for-replication": positiveInt,
  "eureka.server.max-threads-for-peer-replication": positiveInt,
  "eureka.server.max-elements-in-peer-replication-pool": positiveInt,
  "eureka.server.enable-replicated-request-compression": flag,
  "eureka.server.sync-when-timestamp-differs": flag,
  "eureka.server.peer-node-connect-timeout-ms": positiveInt,
  "eureka.server.peer-node-read-timeout-ms": positiveInt,
  "eureka.server.peer-node-total-connections": positiveInt,
  "eureka.server.peer-node-total-connections-per-host": positiveInt,
  "eureka.server.peer-node-connection-idle-timeout-seconds": positiveInt,

  "eureka.server.registry-sync-retries": nonNegativeInt,
  "eureka.server.registry-sync-retry-wait-ms": nonNegativeInt,
  "eureka.server.wait-time-in-ms-when-sync-empty": nonNegativeInt,
  "eureka.instance.registry.default-open-for-traffic-count": nonNegativeInt,
  "eureka.instance.registry.expected-number-of-clients-sending-renews": nonNegativeInt,
  "eureka.client.fetch-registry": flag,
  "eureka.client.registry-fetch-interval-seconds": positiveInt,
  "eureka.client.eureka-server-connect-timeout-seconds": positiveInt,
  "eureka.client.eureka-server-read-timeout-seconds": positiveInt,

  "eureka.server.rate-limiter-enabled": flag,
  "eureka.server.rate-limiter-throttle-standard-clients": flag,
  "eureka.server.rate-limiter-burst-size": positiveInt,
  "eureka.server.rate-limiter-registry-fetch-average-rate": positiveInt,
  "eureka.server.rate-limiter-full-fetch-average-rate": positiveInt,
};

/** Spring's relaxed binding ignores case, "-" and "_" when it compares names. */
function toUniformName(name: string): string {
  return name.replace(/[-_]/g, "").toLowerCase();
}

const KNOWN_PROPERTIES = new Map(
  Object.entries(shape).map(([name, schema]) => [toUniformName(name), { name, schema }]),
);

/** The captured logger name is case-sensitive. */
const LOGGING_LEVEL = /^logging\.level\.([\w.]+)$/i;

/** Matches uniform names. None of these can move a port or a file, or refer to another host. */
const PASS_THROUGH_PROPERTIES =
  /^server\.(?:serverheader|maxhttprequestheadersize|compression\.[a-z]+|tomcat\.(?:threads\.[a-z]+|max[a-z]+|acceptcount|(?:connection|keepalive)timeout))$/;

/** Matches the most common uniform names that can. */
const RESERVED_PROPERTIES =
  /^(?:server\.(?:port|address|ssl\.)|spring\.|management\.|eureka\..*(?:url|dns|region|zone|proxy|hostname|port$|registerwith))/;

/** Properties of an application's Eureka client, by uniform name, and their scenario keys. */
const CLIENT_PROPERTIES: [RegExp, string][] = [
  [/^eureka\.instance\.leaseexpirationdurationinseconds$/, "client.lease"],
  [/^eureka\.instance\.leaserenewalintervalinseconds$/, "client.heartbeat"],
  [/^eureka\.instance\.metadatamap\./, "providers.<group>.metadata"],
  [/^eureka\.client\.disabledelta$/, "client.delta"],
  [/^eureka\.client\.\w+exponentialbackoffbound$/, "client.maxBackoff"],
  [/^eureka\.client\.(?:\w*instanceinforeplication|ondemandupdate)\w+$/, "client.update"],
  [/^eureka\.client\.(?:resttemplatetimeout|restclient\.timeout)\./, "client.timeout"],
];

/** Returns the canonical name and schema of the property `writtenName`, or why it is rejected. */
function resolveProperty(
  writtenName: string,
): { name: string; schema: z.ZodType } | { problem: string } {
  const uniformName = toUniformName(writtenName);
  const known = KNOWN_PROPERTIES.get(uniformName);
  if (known) return known;
  const [, logger] = LOGGING_LEVEL.exec(writtenName) ?? [];
  if (logger) return { name: `logging.level.${logger}`, schema: propertyValueSchema };
  if (PASS_THROUGH_PROPERTIES.test(uniformName)) {
    const name = writtenName.replace(/_|(?<=[a-z])(?=[A-Z])/g, "-").toLowerCase();
    return { name, schema: propertyValueSchema };
  }
  return { problem: describeRejectedProperty(writtenName, uniformName) };
}

function describeRejectedProperty(writtenName: string, uniformName: string): string {
  const [, scenarioKey] = CLIENT_PROPERTIES.find(([pattern]) => pattern.test(uniformName)) ?? [];
  if (scenarioKey) {
    return `is a client property, but config applies to servers. Set ${scenarioKey} instead.`;
  }
  if (uniformName.startsWith("eureka.client.serviceurl.")) {
    return "is set by Rollcall. To use an existing cluster, move its value to registry.connect.";
  }
  return RESERVED_PROPERTIES.test(uniformName)
    ? "is set by Rollcall, or would let servers bypass the proxy. Remove it."
    : `is not a supported property. ${suggestName(writtenName, Object.keys(shape))}`;
}

/** Returns the same id for all spellings of one property. */
function getPropertyId(name: string): string {
  const [, logger] = LOGGING_LEVEL.exec(name) ?? [];
  return logger ? `logging.level.${logger}` : toUniformName(name);
}

export function findConfigPath(config: unknown, name: string): string[] | undefined {
  const id = getPropertyId(name);
  return listLeaves(config).find(({ path }) => getPropertyId(path.join(".")) === id)?.path;
}

const flatSchema = z.object(shape).catchall(propertyValueSchema);

export type Config = z.output<typeof flatSchema>;

interface NestedConfig {
  [key: string]: string | number | boolean | undefined | NestedConfig;
}

// The properties are only for completion in editors: `decode` checks the values.
const nestedSchema = z.looseObject({}).meta({
  properties: z.toJSONSchema(z.object(shape)).properties,
}) as z.ZodType<NestedConfig, NestedConfig>;

/** Decodes nested `application.yml` properties to a flat map with kebab-case names. */
export const configSchema = z.codec(nestedSchema, flatSchema, {
  decode(input, { issues }) {
    const config: Record<string, unknown> = {};
    const writtenNames = new Map<string, string>();
    for (const { path, value } of listLeaves(input)) {
      if (issues.length > LIMITS.problems) break;
      if (value === undefined) continue;
      const addIssue = (message: string) => issues.push({ code: "custom", path, message, input });
      const writtenName = path.join(".");
      const property = resolveProperty(writtenName);
      if ("problem" in property) {
        addIssue(property.problem);
        continue;
      }
      const id = getPropertyId(writtenName);
      const earlierName = writtenNames.get(id);
      if (earlierName) addIssue(`is the same property as ${earlierName} above. Remove one.`);
      writtenNames.set(id, writtenName);
      for (const { message } of validateInput(property.schema, value).problems) addIssue(message);
      config[property.name] = value;
    }
    return config as Config;
  },
  encode: (config) => config,
});

export function formatSpringArguments(properties: Config): string[] {
  // Spring's escape needs a closing brace. An empty placeholder between "$" and "{" always works.
  const escapePlaceholders = (text: string) =>
    text.replaceAll("${", () => "$${rollcall.nothing:}{");
  return Object.entries(properties)
    .map(([key, value]) => `--${key}=${escapePlaceholders(String(value))}`);
}
