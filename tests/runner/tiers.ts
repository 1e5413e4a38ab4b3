import { globSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Job } from "./job.ts";

/** The directories of each test tier. */
export const TIERS: Record<string, string[]> = {
  unit: ["src", "tests/unit"],
  integration: ["tests/integration"],
  e2e: ["tests/e2e"],
};

const BUNDLE_COUNT = 4;

/** Replaces each directory in `paths` with its test files. */
export function listTestFiles(paths: string[]): string[] {
  return paths.flatMap((path) =>
    statSync(path).isDirectory()
      ? globSync("**/*{_,.}test.*", { cwd: path }).map((file) => join(path, file))
      : join(path)
  ).sort();
}

/**
 * Writes to `outputDirectory` a few modules that together import all of `files`, and returns a job
 * for each. `deno test` loads all dependencies again for each file that it is given, which is about
 * half of the unit tier's CPU time.
 */
export function bundleTestFiles(files: string[], outputDirectory: string): Job[] {
  return [...Map.groupBy(files, (_, index) => index % BUNDLE_COUNT)].map(([index, group]) => {
    const path = join(outputDirectory, `bundle_${index}.js`);
    const imports = group.map((file) => `import ${JSON.stringify(pathToFileURL(file))};\n`);
    Deno.writeTextFileSync(path, imports.join(""));
    return { name: `unit tests, bundle ${index + 1}`, args: ["--config", "deno.json", path] };
  });
}
