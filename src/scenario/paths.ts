import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { GROUP_KINDS } from "../model/group.ts";
import { isMap, type Path, ValidationError } from "../validation/problem.ts";
import { findConfigReferences } from "./secrets.ts";

/** Returns the directory that the value at `path` is relative to. */
type GetBase = (path: Path) => string;

/** Gives each command an absolute `directory`, so that the saved scenario runs from any other. */
export function resolveCommandDirectories(data: Record<string, unknown>, getBase: GetBase): void {
  const groups = GROUP_KINDS.flatMap((kind) =>
    Object.entries(isMap(data[kind]) ? data[kind] : {})
      .map(([name, group]): [Path, unknown] => [[kind, name], group])
  );
  for (const [parentPath, parent] of [[[], data] as [Path, unknown], ...groups]) {
    const client = isMap(parent) && parent.client;
    if (!isMap(client)) continue;
    const key = "directory" in client ? "directory" : "command";
    const { directory = "." } = client;
    if (!(key in client) || "adapter" in client || typeof directory !== "string") continue;
    const path = [...parentPath, "client", key];
    const absolute = client.directory = resolve(getBase(path), directory);
    if (statSync(absolute, { throwIfNoEntry: false })?.isDirectory()) continue;
    const message = `is ${absolute}, which is not a directory. Correct it.`;
    throw new ValidationError([{ path, message }]);
  }
}

const FILE_KEY_PATHS = [
  ...["ca", "cert", "key"].map((key) => ["registry", "tls", key]),
  ...["username", "password"].map((key) => ["registry", "credentials", key, "file"]),
];

/** Makes the paths of certificate and secret files absolute, and checks that they exist. */
export function resolveFilePaths(data: Record<string, unknown>, getBase: GetBase): void {
  const configFiles = findConfigReferences(data).map((path) => [...path, "file"]);
  for (const path of [...FILE_KEY_PATHS, ...configFiles]) {
    const parent = path.slice(0, -1).reduce<unknown>((map, key) => isMap(map) && map[key], data);
    const key = path[path.length - 1];
    if (!isMap(parent) || typeof parent[key] !== "string") continue;
    const base = resolve(getBase(path));
    const absolute = parent[key] = resolve(base, parent[key]);
    if (existsSync(absolute) && statSync(absolute).isFile()) continue;
    // The error does not quote the value, which may be a private key instead of its path.
    const message = `names no file. Use a path that is absolute or relative to ${base}.`;
    throw new ValidationError([{ path, message }]);
  }
}
