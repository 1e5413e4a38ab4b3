import { z } from "zod";
import { mapValues, sum } from "../common/collections.ts";
import { formatMs } from "../common/format.ts";
import type { RegistryDriver, ServerSettings } from "../driver/registry_driver.ts";
import {
  createServerDescriptors,
  getServerCounts,
  type ServerDescriptor,
} from "../driver/server_descriptors.ts";
import type { Group } from "../model/group.ts";
import { type Problem, ValidationError } from "../validation/problem.ts";
import { DURATION } from "../validation/quantities.ts";
import { YAML_OPTIONS } from "../validation/source.ts";
import { yaml } from "../validation/yaml.ts";
import { abortSchema } from "./existing_cluster.ts";
import { createGroups, findGroupProblems, getContenderNotes } from "./groups.ts";
import { isRealClient, removeRealClientKeys, removeTimers } from "./real_clients.ts";
import { getScenarioSchema, type ScenarioFile } from "./schema.ts";

type TimeoutKey = "warmup" | "settle";
type GroupClient = Pick<Group, "client" | "real">;

/** A validated scenario with all defaults, except those that are known only at run time. */
export interface Scenario extends ScenarioFile {
  /** The driver of `registry.type`. */
  driver: RegistryDriver;
  serverDescriptors: ServerDescriptor[];
  groups: Group[];
  horizonMs: number;
  warmup: number;
  settle: number;
  /** The unset timeouts that follow the horizon of real clients or of an existing cluster. */
  derivedTimeouts: TimeoutKey[];
  /** Warnings about settings and steps that have less effect than they appear to. */
  notes: string[];
}

const MIN_SETTLE_MS = 30_000;
const MIN_WARMUP_MS = 60_000;
const WARMUP_MS_PER_CLIENT = 20;

export function resolveScenario(file: ScenarioFile, driver: RegistryDriver): Scenario {
  const resolveClient = (groupClient?: ScenarioFile["client"]) => {
    const settings = { preset: "resilient", ...removeRealClientKeys(file.client), ...groupClient };
    return { ...driver.settings.presets[settings.preset], ...settings };
  };
  const { connect, abort } = file.registry;
  const registry = {
    ...file.registry,
    ...driver.settings.applyPreset?.(file.registry, resolveClient().preset),
    ...connect && { servers: connect.length, abort: abort ?? abortSchema.parse({}) },
  };
  const serverDescriptors = createServerDescriptors(driver, getServerCounts(driver, registry));
  const groups = createGroups(file, serverDescriptors, driver, resolveClient);
  const hasRealClients = groups.some(({ real }) => real);
  const { preset } = resolveClient();
  const clientWithDefaults = hasRealClients
    ? { ...removeTimers(driver.settings.presets[preset], driver), preset, ...file.client }
    : resolveClient();
  // In the saved file, groups without a preset must still inherit from the top-level `client`.
  const resolveGroupPreset = <G extends { client?: ScenarioFile["client"] }>(group: G) =>
    group.client?.preset ? { ...group, client: resolveClient(group.client) } : group;
  const timedGroups = groups.length > 0 ? groups : [{ client: resolveClient() }];
  const { horizonMs, notes } = computeTiming(driver, registry, timedGroups);
  const problems = [...findGroupProblems(file, groups, driver)];
  if (problems.length > 0) throw new ValidationError(problems);
  const timeouts = computeDefaultTimeouts(groups, horizonMs);
  return {
    ...file,
    registry,
    client: isRealClient(file.client) ? file.client : clientWithDefaults,
    providers: mapValues(file.providers, resolveGroupPreset),
    consumers: mapValues(file.consumers, resolveGroupPreset),
    contenders: mapValues(file.contenders, resolveGroupPreset),
    warmup: file.warmup ?? timeouts.warmup,
    settle: file.settle ?? timeouts.settle,
    derivedTimeouts: (["warmup", "settle"] as const).filter((key) =>
      (hasRealClients || connect) && !file[key]
    ),
    driver,
    serverDescriptors,
    groups,
    horizonMs,
    notes: [...connect ? [] : notes, ...getContenderNotes(file)],
  };
}

function computeTiming(driver: RegistryDriver, server: ServerSettings, groups: GroupClient[]) {
  const timings = groups.flatMap(({ client, real }) =>
    real ? [] : driver.clients.getTiming(server, client)
  );
  return {
    horizonMs: Math.ceil(Math.max(0, ...timings.map((timing) => timing.horizonMs))),
    notes: [...new Set(timings.flatMap((timing) => timing.notes))],
  };
}

/** Recomputes the timing of `scenario` from the settings that an existing cluster reports. */
export function applyObservedSettings(scenario: Scenario, observed: ServerSettings): Scenario {
  const { driver, groups, horizonMs: assumedMs } = scenario;
  const registry = { ...scenario.registry, ...observed };
  const { horizonMs, notes } = computeTiming(driver, registry, groups);
  return {
    ...applyHorizon(scenario, horizonMs || assumedMs),
    registry,
    notes: [...notes, ...scenario.notes],
  };
}

function computeDefaultTimeouts(groups: Group[], horizonMs: number): Record<TimeoutKey, number> {
  const fleetSize = sum(groups.map(({ count }) => count));
  return {
    warmup: Math.max(MIN_WARMUP_MS, 3 * horizonMs, fleetSize * WARMUP_MS_PER_CLIENT),
    settle: Math.max(MIN_SETTLE_MS, 3 * horizonMs),
  };
}

export function applyHorizon(scenario: Scenario, horizonMs: number): Scenario {
  const timeouts = computeDefaultTimeouts(scenario.groups, horizonMs);
  const derivedEntries = scenario.derivedTimeouts.map((key) => [key, timeouts[key]]);
  return { ...scenario, ...Object.fromEntries(derivedEntries), horizonMs };
}

export function findTimingProblems({ settle, horizonMs }: Scenario): Problem[] {
  if (settle >= horizonMs) return [];
  const message = `is ${formatMs(settle)}, but must cover the horizon (the longest chain of ` +
    `timers), or the run could never converge. Use at least ${DURATION.format(horizonMs)}.`;
  return [{ path: ["settle"], message }];
}

/** Formats `scenario` as a file that reproduces the run, with every default filled in. */
export function formatScenarioYaml(scenario: Scenario): string {
  // Unlike the strict schema, `z.object` strips the fields that `resolveScenario` adds.
  const schema = z.object(getScenarioSchema(scenario.driver).shape);
  const omitted = Object.fromEntries(scenario.derivedTimeouts.map((key) => [key, undefined]));
  const { connect } = scenario.registry;
  // An existing cluster may have a size that the schema rejects.
  const registry = { ...scenario.registry, ...connect && { servers: 1 } };
  const encoded = z.encode(schema, { ...scenario, ...omitted, registry });
  return yaml.stringify(
    { ...encoded, registry: { ...encoded.registry, ...connect && { servers: undefined } } },
    { ...YAML_OPTIONS, aliasDuplicateObjects: false },
  );
}
