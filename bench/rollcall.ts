import { join } from "node:path";
import config from "../deno.json" with { type: "json" };
import type { Report } from "../src/analysis/report.ts";
import { REPORT_FILE } from "../src/history/run_directory.ts";

export const CLI = join(import.meta.dirname!, "../src/cli/main.ts");

/** Returns the `--v8-flags` option with which `deno task` runs `task`. */
export function getV8Options(task: keyof typeof config.tasks): string[] {
  return config.tasks[task].command.match(/--v8-flags=\S+/g) ?? [];
}

/** Runs the scenario `file` through the CLI, and returns its report. */
export async function runRollcall(
  file: string,
  outputDirectory: string,
  { signal, args: extraArgs = [] }: { signal?: AbortSignal; args?: string[] } = {},
): Promise<Report> {
  const command = ["run", "-A", ...getV8Options("scenario"), CLI, "scenario"];
  const args = [...command, file, "--out", outputDirectory, ...extraArgs];
  const { stderr } = await new Deno.Command(Deno.execPath(), { args, signal }).output();
  const report = await Deno.readTextFile(join(outputDirectory, REPORT_FILE)).catch(() => {
    throw new Error(`${file} wrote no report:\n${new TextDecoder().decode(stderr)}`);
  });
  return JSON.parse(report);
}

/** Returns the `--set` options for `values`, which are keyed by dotted path. */
export function formatSetOptions(values: Record<string, string | number>): string[] {
  return Object.entries(values).flatMap(([path, value]) => ["--set", `${path}=${value}`]);
}
