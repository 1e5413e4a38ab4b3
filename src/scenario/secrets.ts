// Keeps secrets out of scenarios, which are saved, compared and published verbatim.
import {
  isMap,
  listLeaves,
  type Path,
  type Problem,
  removeUrlCredentials,
} from "../validation/problem.ts";
import { isSecretReference, SECRET_RULE } from "../validation/secret_reference.ts";
import { applyOverride, type Override } from "./overrides.ts";

/** The placeholder for a value that was removed from a saved scenario. */
export const REDACTED_VALUE = "(not recorded)";

/** Suffixes of the settings that a server treats as secret. etcd and BIND have no others. */
const SECRET_CONFIG_KEYS = [
  // Key stores and trust stores of every JVM server, ZooKeeper's SASL superPassword, Spring
  // Security's user, and etcd's discovery-password.
  /password$/i,
  // ZooKeeper.
  /superDigest$/i,
  // Kafka's other settings of type PASSWORD.
  /ssl\.(?:keystore\.key|keystore\.certificate\.chain|truststore\.certificates)$/,
  /sasl\.(?:jaas\.config|oauthbearer\..*\.(?:client\.secret|key\.passphrase))$/,
  /(?:delegation\.token\.(?:secret|master)\.key|password\.encoder\.(?:old\.)?secret)$/,
];

function listConfigLeaves({ registry }: Record<string, unknown>) {
  if (!isMap(registry) || !isMap(registry.config)) return [];
  return Object.entries(registry.config)
    .flatMap(([key, value]) => listLeaves(value, ["registry", "config", key]));
}

/** The paths in `registry.config` that contain a literal secret instead of a reference. */
export function findLiteralSecrets(data: Record<string, unknown>): string[][] {
  return listConfigLeaves(data).filter(({ path, value }) =>
    value !== null && !isSecretReference(value) &&
    SECRET_CONFIG_KEYS.some((pattern) => pattern.test(path.join(".")))
  ).map(({ path }) => path);
}

export function findConfigReferences(data: Record<string, unknown>): string[][] {
  return listConfigLeaves(data).filter(({ value }) => isSecretReference(value))
    .map(({ path }) => path);
}

/** The references in `registry.credentials` and `registry.config`. */
export function listSecretReferences(data: Record<string, unknown>) {
  const credentials = isMap(data.registry) ? data.registry.credentials : undefined;
  return [...listLeaves(credentials, ["registry", "credentials"]), ...listConfigLeaves(data)]
    .flatMap(({ path, value }) => isSecretReference(value) ? { path, reference: value } : []);
}

function findLiteralProblems(data: Record<string, unknown>): Problem[] {
  return findLiteralSecrets(data).map((path) => ({ path, message: SECRET_RULE }));
}

export function findSecretProblems(data: Record<string, unknown>): Problem[] {
  const isExistingCluster = isMap(data.registry) && data.registry.connect !== undefined;
  const unusedReferences = isExistingCluster ? findConfigReferences(data) : [];
  const message = "is a secret reference, which is only for servers that Rollcall starts, " +
    'not with "connect". Remove it.';
  return [...findLiteralProblems(data), ...unusedReferences.map((path) => ({ path, message }))];
}

/** The rerun command includes every `--set`, even one that a later one replaces. */
export function findOverrideSecretProblems(override: Override): Problem[] {
  if (override.value === null || !/^registry\b/.test(override.path)) return [];
  const data = {};
  applyOverride(data, override, []);
  const problems = findLiteralProblems(data);
  for (const { path, value } of listLeaves(data)) {
    if (path.join(".") === "registry.credentials.password" && !isSecretReference(value)) {
      problems.push({ path, message: SECRET_RULE });
    } else if (path[1] === "connect" && removeUrlCredentials(`${value}`) !== `${value}`) {
      problems.push({ path, message: 'must contain no password. Put it in "credentials".' });
    }
  }
  return problems;
}

/** A run would otherwise use `REDACTED_VALUE` itself as the value. */
export function findRedactedValues(value: unknown, path: Path = []): Problem[] {
  if (value === REDACTED_VALUE) {
    return [{ path, message: `is "${REDACTED_VALUE}": its value was not saved. Restore it.` }];
  }
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => findRedactedValues(child, [...path, key]));
}
