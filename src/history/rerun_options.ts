// The command-line options that decide how a run is executed, and that no scenario file can hold.
import { join } from "node:path";
import { z } from "zod";
import { OPTIONS_FILE } from "./run_directory.ts";

const optionsSchema = z.object({ runner: z.string(), shard: z.string(), meet: z.string() })
  .partial();

export type RerunOptions = z.output<typeof optionsSchema>;

export function formatRerunOptions(options: RerunOptions): string[] {
  return Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]);
}

/** Writes no file if `options` is empty. */
export function saveRerunOptions(runDirectory: string, options: RerunOptions): void {
  if (Object.keys(options).length === 0) return;
  Deno.writeTextFileSync(join(runDirectory, OPTIONS_FILE), `${JSON.stringify(options)}\n`);
}

/** A missing or damaged file gives no options: no verdict depends on them. */
export function readRerunOptions(runDirectory: string): RerunOptions {
  try {
    return optionsSchema.parse(JSON.parse(Deno.readTextFileSync(join(runDirectory, OPTIONS_FILE))));
  } catch {
    return {};
  }
}
