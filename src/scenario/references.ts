import type { z } from "zod";
import { suggestName } from "../common/suggest.ts";
import type { RegistryDriver } from "../driver/registry_driver.ts";
import { createServerDescriptors, getTierNames } from "../driver/server_descriptors.ts";
import { getServiceNames, GROUP_KINDS } from "../model/group.ts";
import { LIMITS } from "../validation/limits.ts";
import { isMap, type Path, type Problem } from "../validation/problem.ts";
import { createConnectSchema } from "./existing_cluster.ts";

/** The limit per list. Each suggestion searches all known names. */
const MAX_SUGGESTIONS = 20;

/** The names that a gate's filters accept. */
export interface GateNames {
  providers: string[];
  consumers: string[];
  services: string[];
  /** Each step's name, or its index if it has none. */
  steps: string[];
}

function listEntries(value: unknown): [string, Record<string, unknown>][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).map(([key, item]) => [key, isMap(item) ? item : {}]);
}

/** Every string in `value` or in its nested lists, with its path. */
function listStrings(value: unknown, path: Path): [string, Path][] {
  if (typeof value === "string") return [[value, path]];
  return Array.isArray(value) ? value.flatMap((item, i) => listStrings(item, [...path, i])) : [];
}

function findUnknownNames(value: unknown, path: Path, kind: string, known: string[]): Problem[] {
  const texts = listStrings(value, path);
  if (texts.length === 0) return [];
  const knownNames = new Set(known);
  return texts.filter(([text]) => !knownNames.has(text)).map(([text, path], index) => {
    const hint = index < MAX_SUGGESTIONS ? suggestName(text, known) : "Correct it.";
    return { path, message: `names "${text}", which is not ${kind}. ${hint}` };
  });
}

function findDuplicateNames(names: [string, Path][]): Problem[] {
  const seen = new Set<string>();
  return names.filter(([text]) => seen.has(text) || !seen.add(text)).map(([text, path]) => ({
    path,
    message: `uses the name "${text}" a second time. Rename or remove one.`,
  }));
}

/** An invalid server count is reported elsewhere, so any plausible server name is accepted. */
function inferServerDescriptors(input: unknown, registry: RegistryDriver) {
  const shape: Record<string, z.ZodType> = registry.settings.serverSchema.shape;
  const counts = getTierNames(registry).map((tier) =>
    Number(shape[tier].safeParse(isMap(input) ? input[tier] : undefined).data ?? 9)
  );
  if (isMap(input) && input.connect !== undefined) {
    const addresses = createConnectSchema(registry).safeParse(input.connect).data;
    counts[0] = addresses?.length ?? LIMITS.addresses;
  }
  return createServerDescriptors(registry, counts);
}

export function findGateNameProblems(gate: Record<string, unknown>, path: Path, names: GateNames) {
  const isIndex = typeof gate.step === "number" && gate.step < names.steps.length;
  const step = isIndex || gate.step === undefined ? undefined : String(gate.step);
  const namedIndex = isIndex ? names.steps.indexOf(String(gate.step)) : -1;
  const message = `could mean the step with index ${gate.step}, or the one named "${gate.step}". ` +
    "Put it in quotes for the name, or rename that step.";
  const findUnknown = (key: string, kind: string, known: string[]) =>
    findUnknownNames(gate[key], [...path, key], kind, known);
  return [
    ...namedIndex >= 0 && namedIndex !== gate.step ? [{ path: [...path, "step"], message }] : [],
    ...findUnknownNames(step, [...path, "step"], "a step", names.steps),
    ...findUnknown("providers", "a provider group", names.providers),
    ...findUnknown("consumers", "a consuming group", names.consumers),
    ...findUnknown("service", "a service", names.services),
  ];
}

/**
 * Finds unknown and duplicate names. `data` is not validated yet, so that these problems are
 * reported together with the schema's.
 */
export function findReferenceProblems(data: Record<string, unknown>, registry: RegistryDriver) {
  const groups = GROUP_KINDS.flatMap((kind) =>
    listEntries(data[kind]).map(([name, group]) => ({ kind, name, group, path: [kind, name] }))
  );
  const [steps, gates] = [listEntries(data.timeline), listEntries(data.gates)];
  const getName = ({ name }: { name: string }) => name;
  const descriptors = inferServerDescriptors(data.registry, registry);
  const frontendServers = descriptors.filter(({ acceptsClients }) => acceptsClients).map(getName);
  const { tiers, roles } = registry.servers;
  const serverKind = `a ${tiers.at(-1)}`;
  const serverNamePattern = new RegExp(`^(?:${tiers.join("|")})-\\d+$`);
  const reserved = [...GROUP_KINDS, ...getTierNames(registry), ...Object.keys(roles)];
  const targets = [groups.map(getName), reserved, descriptors.map(getName)].flat();
  const publishSteps = steps.filter(([, step]) => step.do === "publish");
  const watchers = new Set(publishSteps.flatMap(([, { who }]) => [who].flat(Infinity)));
  const names: GateNames = {
    providers: groups.filter(({ kind }) => kind === "providers").map(getName),
    consumers: groups.filter(({ kind, name, group }) =>
      kind === "consumers" || group.subscriptions || watchers.has(name) || watchers.has(kind)
    ).map(getName),
    services: getServiceNames(data.services),
    steps: steps.map(([index, step]) => String(step.name ?? index)),
  };
  const listedServices = isMap(data.services) ? data.services.names : data.services;
  const gateNames = gates.flatMap(([i, gate]) => listStrings(gate.name, ["gates", i, "name"]));

  return [
    ...findDuplicateNames(groups.map(({ name, path }) => [name, path])),
    ...findDuplicateNames(names.steps.map((name, index) => [name, ["timeline", index, "name"]])),
    ...findDuplicateNames(gateNames),
    ...findDuplicateNames(listStrings(listedServices, ["services"])),
    ...groups.filter(({ name }) => reserved.includes(name) || serverNamePattern.test(name))
      .map(({ path }) => ({ path, message: 'has a name that "who" reserves. Rename it.' })),
    ...groups.flatMap(({ group, path }) => [
      ...findUnknownNames(group.services, [...path, "services"], "a service", names.services),
      ...findDuplicateNames(listStrings(group.services, [...path, "services"])),
      ...findUnknownNames(group.servers, [...path, "servers"], serverKind, frontendServers),
    ]),
    ...steps.flatMap(([index, step]) =>
      ["who", "sides"].flatMap((key) =>
        findUnknownNames(step[key], ["timeline", index, key], "a group, server or role", targets)
      )
    ),
    ...gates.flatMap(([i, gate]) => findGateNameProblems(gate, ["gates", i], names)),
  ];
}
