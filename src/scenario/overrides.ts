import { InputError } from "../common/errors.ts";
import { suggestName } from "../common/suggest.ts";
import type { RegistryDriver } from "../driver/registry_driver.ts";
import { GROUP_KINDS } from "../model/group.ts";
import { isMap, type Path, removeUrlCredentials, ValidationError } from "../validation/problem.ts";
import { parseYamlDocument } from "../validation/source.ts";

/** One changed value, from a variant or from the command line. */
export interface Override {
  /** Dotted, as in `timeline.storm.over`. */
  path: string;
  value: unknown;
}

/** Maps whose keys may contain dots: the remainder of a path into one is a single key. */
const DOTTED_MAPS = /^(?:registry\.config|(?:providers|timeline)\.[^.]+\.metadata)(?=\.)/;

/** Parses `key.path=value`, with a YAML value. Errors omit the value, which may be a secret. */
export function parseAssignment(text: string): Override {
  const [, path, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (path === undefined) {
    const [key] = text.split(/[\s:]/);
    throw new InputError(`--set ${key}: write it as key.path=value, as in --set services=10`);
  }
  const option = `--set ${removeUrlCredentials(path)}`;
  // An unset shell variable must not remove the key.
  if (value.trim() === "") {
    throw new InputError(`${option}: the value is missing. Add one, or null to remove the key.`);
  }
  const createError = (cause: string) =>
    new InputError(`${option}: the value is not YAML: ${cause}. Check its brackets and quotes.`);
  const document = parseYamlDocument(value);
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const cause = error.code.toLowerCase().replaceAll("_", " ");
    throw createError(`${cause} at character ${error.pos[0] + 1}`);
  }
  try {
    return { path: path.trim(), value: document.toJS() };
  } catch {
    throw createError("an alias (*) or a merge key (<<) cannot be resolved");
  }
}

/** Mutates `data`, and returns the changed path. A value of `null` removes the key. */
export function applyOverride(
  data: Record<string, unknown>,
  override: Override,
  registries: RegistryDriver[],
): Path {
  const keys = resolveConfigKeys(data, splitPath(override.path), registries);
  const path: PropertyKey[] = [];
  let parent: unknown = data;
  for (const [depth, segment] of keys.entries()) {
    const key = resolveKey(parent, segment, path);
    const container = parent as Record<PropertyKey, unknown>;
    path.push(key);
    if (depth < keys.length - 1) {
      if (!Object.hasOwn(container, key) || container[key] === null) {
        container[key] = createEmptyValue(path, Object.keys(container));
      }
      parent = container[key];
    } else if (override.value !== null) container[key] = structuredClone(override.value);
    else if (Array.isArray(parent)) parent.splice(key as number, 1);
    else if (Object.hasOwn(container, key)) delete container[key];
    else {
      const hint = suggestName(segment, Object.keys(container));
      rejectPath(path, `is not set, so cannot be removed. ${hint}`);
    }
  }
  return path;
}

/** The container to create at `path`, where an override passes through a missing key. */
function createEmptyValue(path: Path, siblings: string[]): object {
  const [top, group] = path.map(String);
  if (path.length === 2 && GROUP_KINDS.some((kind) => kind === top)) {
    // A typo would add a group, and leave the intended one unchanged.
    const hint = suggestName(group, siblings);
    rejectPath(path, `is not a group. ${hint} To add one, set it as a whole.`);
  }
  return path.length === 1 && (top === "timeline" || top === "gates") ? [] : {};
}

function splitPath(path: string): string[] {
  const [map] = DOTTED_MAPS.exec(path) ?? [];
  return map ? [...map.split("."), path.slice(map.length + 1)] : path.split(".");
}

/** Maps a property of `registry.config` to its path in the file, which may nest or respell it. */
function resolveConfigKeys(
  { registry }: Record<string, unknown>,
  keys: string[],
  registries: RegistryDriver[],
): string[] {
  const [top, map, name] = keys;
  if (top !== "registry" || map !== "config" || !name || !isMap(registry)) return keys;
  const driver = registries.find(({ type }) => type === registry.type);
  const configPath = driver?.settings.findConfigPath?.(registry.config, name);
  return configPath ? [top, map, ...configPath] : keys;
}

function resolveKey(parent: unknown, key: string, path: Path): string | number {
  if (key === "" || key === "__proto__") {
    rejectPath(path, `cannot have a key "${key}". Check the path.`);
  }
  if (isMap(parent)) return key;
  if (!Array.isArray(parent)) {
    const value = path[0] === "registry" ? "a single value" : JSON.stringify(parent);
    rejectPath(path, `is ${value}, which has no "${key}". Set it as a whole.`);
  }
  const names = parent.map((item, index) => String(item?.name ?? index));
  if (names.includes(key)) return names.indexOf(key);
  if (/^\d+$/.test(key) && Number(key) < parent.length) return Number(key);
  rejectPath(path, `has no entry "${key}". ${suggestName(key, names)}`);
}

function rejectPath(path: Path, message: string): never {
  throw new ValidationError([{ path, message }]);
}

/** Returns the map at `key` of `data`, or an empty one if there is none. */
export function getMap(data: unknown, key: string): Record<string, unknown> {
  return isMap(data) && isMap(data[key]) ? data[key] : {};
}

/** A run directory's scenario has every setting explicitly, so another preset has no effect. */
export function validatePresetChange(
  original: unknown,
  overridden: unknown,
  registries: RegistryDriver[],
): void {
  const [before, after] = [original, overridden].map((data) => getMap(data, "client"));
  const registry = registries.find(({ type }) => type === getMap(overridden, "registry").type);
  if (!registry || (before.preset ?? "resilient") === (after.preset ?? "resilient")) return;
  const hasAllSettings = (client: object) =>
    Object.keys(registry.settings.presets.resilient).every((key) => key in client);
  // If a preset also configures the servers, their settings are explicit too.
  if (!hasAllSettings(before) || !(hasAllSettings(after) || registry.settings.applyPreset)) return;
  const message = "cannot take effect, because this file sets every key of the preset " +
    "explicitly. Change it in the original scenario.";
  rejectPath(["client", "preset"], message);
}
