import { z } from "zod";
import { requirePart } from "../common/errors.ts";
import type { Secret } from "../common/secret.ts";
import {
  applySharedParts,
  ConnectStringError,
  type ConnectSyntax,
  formatServerAddress,
  parseConnectString,
  parseEndpoint,
} from "../driver/connect_string.ts";
import type { RegistryDriver } from "../driver/registry_driver.ts";
import { findServerIndexes } from "../driver/server_descriptors.ts";
import { getServerSelections, type Schedule } from "../model/actions.ts";
import { toGate } from "../model/rules.ts";
import type { Endpoint } from "../network/socket.ts";
import { LIMITS } from "../validation/limits.ts";
import { createOneOrMoreSchema } from "../validation/names.ts";
import type { Problem } from "../validation/problem.ts";
import { positiveDuration } from "../validation/quantities.ts";
import {
  fileReferenceSchema,
  isSecretReference,
  SECRET_RULE,
} from "../validation/secret_reference.ts";
import type { Scenario } from "./scenario.ts";

const file = z.string().min(1);
// The error does not quote the value, which may be the secret itself.
const secret = z.unknown().refine(isSecretReference, SECRET_RULE) as z.ZodType<Secret>;

const tls = z.strictObject({
  ca: file.optional().describe("A PEM file with the trusted roots, instead of the default ones."),
  cert: file.optional().describe("A PEM file with the clients' certificate."),
  key: file.optional(),
  serverName: z.string().optional().describe("The name in the servers' certificates."),
}).refine(({ cert, key }) => !cert === !key, 'needs both "cert" and "key", or neither.');

export const abortSchema = z.strictObject({
  answerTime: positiveDuration.prefault("500ms").describe("The maximum latency of a health probe."),
  outstanding: z.int().min(1).default(1000).describe("The maximum queued requests per server."),
  for: positiveDuration.prefault("3s").describe("How long a server may exceed a threshold."),
}).describe("The run aborts if a server keeps exceeding a threshold, or is unavailable.");

export type AbortLimits = z.output<typeof abortSchema>;

/** Returns one address per server. Throws a `ConnectStringError` if they are inconsistent. */
function normalizeAddresses(connectStrings: string[], syntax: ConnectSyntax): string[] {
  const parsed = connectStrings.flatMap((text) => parseConnectString(text, syntax));
  if (parsed.length > LIMITS.addresses) {
    const message = `lists ${parsed.length} servers, but the limit is ${LIMITS.addresses}.`;
    throw new ConnectStringError(`${message} Remove some.`);
  }
  const addresses = applySharedParts(parsed, syntax).map(formatServerAddress);
  const duplicate = addresses.find((address, index) => addresses.indexOf(address) !== index);
  if (duplicate) throw new ConnectStringError(`lists ${duplicate} twice. Remove one.`);
  return addresses;
}

/** Decodes connection strings to one address per server. Decoding is idempotent. */
export function createConnectSchema({ type, existing }: RegistryDriver) {
  return z.codec(createOneOrMoreSchema(z.string()), z.array(z.string()), {
    decode(input, { issues }) {
      /** Returns the addresses, or adds an issue at `path`. */
      const normalize = (connectStrings: string[], path: number[]) => {
        try {
          if (existing) return normalizeAddresses(connectStrings, existing.connectSyntax);
          const message = `cannot be used: ${type} runs only on servers that Rollcall starts.`;
          throw new ConnectStringError(message);
        } catch (error) {
          if (!(error instanceof ConnectStringError)) throw error;
          issues.push({ code: "custom", path, message: error.message, input });
          return [];
        }
      };
      if (typeof input === "string") return normalize([input], []);
      // Each entry is validated alone first, so that its error points to its own line.
      input.slice(0, LIMITS.addresses).forEach((text, index) => normalize([text], [index]));
      return issues.length > 0 ? [] : normalize(input, []);
    },
    encode: (addresses) => addresses,
  });
}

/** The keys of `registry` that configure an existing cluster. */
export function createExistingClusterShape(registry: RegistryDriver) {
  const mechanisms = registry.existing?.mechanisms;
  return {
    connect: createConnectSchema(registry).optional().describe(
      "The servers of an existing cluster, to use instead of starting servers: " +
        "the connection string of the registry's own clients, or a list.",
    ),
    credentials: z.strictObject({
      username: z.union([z.string().min(1), fileReferenceSchema]),
      password: secret.describe('"${NAME}" for an environment variable, or { file: path }.'),
      ...mechanisms && { mechanism: z.enum(mechanisms).default(mechanisms[0]) } as object,
    }).optional(),
    tls: z.union([z.boolean(), tls]).optional(),
    abort: abortSchema.optional(),
  };
}

/** Finds address schemes that contradict `registry.tls` or `registry.credentials`. */
function* findSchemeConflicts({ driver, registry }: Scenario): Generator<Problem> {
  const syntax = requirePart(driver, "existing").connectSyntax;
  const { connect = [] } = registry;
  const addresses = connect.flatMap((address) => parseConnectString(address, syntax));
  for (const name of new Set(addresses.flatMap(({ scheme }) => scheme ?? []))) {
    const { tls, sasl } = syntax.schemes[name];
    const createProblem = (meaning: string) => (
      { path: ["registry", "connect"], message: `has the scheme ${name}, which means ${meaning}` }
    );
    if (tls === true && registry.tls === false) {
      yield createProblem("TLS, but registry.tls is false. Change the scheme, or remove tls.");
    }
    if (tls === false && registry.tls) {
      yield createProblem("no TLS, but registry.tls is set. Change the scheme, or remove tls.");
    }
    if (sasl === true && !registry.credentials) {
      yield createProblem("SASL, but registry.credentials is missing. Add it.");
    }
    if (sasl === false && registry.credentials) {
      yield createProblem(
        "no SASL, but registry.credentials is set. Change the scheme, or remove credentials.",
      );
    }
  }
}

/** Finds what is impossible or not allowed on an existing cluster. */
export function* findExistingClusterProblems(scenario: Scenario, schedule?: Schedule) {
  const { registry, serverDescriptors, groups, gates } = scenario;
  const { connect } = registry;
  if (!connect) {
    for (const key of ["credentials", "tls", "abort"] as const) {
      if (registry[key] === undefined) continue;
      const message = 'applies only to an existing cluster. Add "connect", or remove it.';
      yield { path: ["registry", key], message };
    }
    return;
  }
  yield* findSchemeConflicts(scenario);
  if (registry.proxy === "always") {
    const message =
      `cannot be "always": an existing cluster's servers connect directly. Remove it.`;
    yield { path: ["registry", "proxy"], message };
  }
  for (const { kind, name } of groups.filter(({ real }) => real)) {
    const message = "uses real clients, which cannot be confined to a namespace on an existing " +
      'cluster. Give its client a "preset".';
    yield { path: [kind, name], message };
  }
  const isManagedServer = (name: string) => {
    const indexes = findServerIndexes(serverDescriptors, name);
    return indexes.length > 0 && indexes.every((index) => index >= connect.length);
  };
  const steps = schedule?.timeline.filter((action) =>
    getServerSelections(action).some(({ names }) => !names.every(isManagedServer))
  ).flatMap(({ step }) => step ?? []);
  for (const step of new Set(steps)) {
    const message = "targets a server in registry.connect; server faults are not allowed on " +
      "existing clusters. Target clients, or remove the step.";
    yield { path: ["timeline", step], message };
  }
  for (const [index, gate] of gates.entries()) {
    if (!/servers\.(?:deaths|cpu)/.test(toGate(gate).check)) continue;
    const message =
      "cannot be evaluated: an existing cluster's processes are not monitored. Remove it.";
    yield { path: ["gates", index], message };
  }
}

/** The endpoints in `registry.connect`. */
export function getExistingEndpoints({ driver, registry }: Scenario): Endpoint[] {
  const { connect = [], tls } = registry;
  return connect.map((address) => ({
    ...parseEndpoint(address, requirePart(driver, "existing").connectSyntax),
    ...tls && { tls: tls === true ? {} : tls },
  }));
}
