import { statSync } from "node:fs";
import { basename, dirname, extname, join, relative } from "node:path";
import { InputError } from "../common/errors.ts";
import { suggestName } from "../common/suggest.ts";
import { REPORT_FILE, SCENARIO_FILE } from "../history/run_directory.ts";

const EXTENSIONS = /\.(?:ya?ml|json)$/;
const SHIPPED_DIRECTORY = join(import.meta.dirname!, "../../scenarios");

export interface ScenarioEntry {
  name: string;
  file: string;
}

/** The scenarios in `./scenarios`, then the shipped ones that those do not shadow. */
export function listScenarios(): ScenarioEntry[] {
  const byName = new Map<string, ScenarioEntry>();
  for (const directory of ["scenarios", SHIPPED_DIRECTORY]) {
    for (const path of listScenarioFiles(directory).sort()) {
      const name = path.replace(EXTENSIONS, "");
      byName.getOrInsert(name, { name, file: relative(".", join(directory, path)) });
    }
  }
  return [...byName.values()];
}

/** Returns paths relative to `directory`. `globSync` would add 12 ms to every start. */
function listScenarioFiles(directory: string): string[] {
  let entries;
  try {
    entries = [...Deno.readDirSync(directory)];
  } catch {
    // It is missing, unreadable or a file.
    return [];
  }
  return entries.flatMap(({ name, isDirectory }) => {
    if (name.startsWith(".") || name.endsWith(".schema.json")) return [];
    if (!isDirectory) return EXTENSIONS.test(name) ? name : [];
    return listScenarioFiles(join(directory, name)).map((path) => join(name, path));
  });
}

export function findScenario(nameOrFile: string): ScenarioEntry {
  if (statSync(nameOrFile, { throwIfNoEntry: false })?.isFile()) {
    const name = readRecordedName(nameOrFile) ?? basename(nameOrFile, extname(nameOrFile));
    return { name, file: nameOrFile };
  }
  const entries = listScenarios();
  const entry = entries.find(({ name }) => name === nameOrFile);
  if (entry) return entry;
  // The hint truncates the list, so top-level scenarios come first.
  const names = entries.map(({ name }) => name)
    .sort((a, b) => Number(a.includes("/")) - Number(b.includes("/")));
  const hint = suggestName(nameOrFile.replace(EXTENSIONS, ""), names);
  throw new InputError(`There is no scenario or file named "${nameOrFile}". ${hint}`);
}

/** If `file` is the scenario of a run directory, returns the name under which it ran. */
function readRecordedName(file: string): string | undefined {
  if (basename(file) !== SCENARIO_FILE) return undefined;
  try {
    const { scenario } = JSON.parse(Deno.readTextFileSync(join(dirname(file), REPORT_FILE)));
    return typeof scenario === "string" ? scenario : undefined;
  } catch {
    return undefined;
  }
}
