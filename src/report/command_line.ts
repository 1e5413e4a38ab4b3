import { existsSync } from "node:fs";
import { join } from "node:path";
import { join as joinShellWords } from "shlex";
import { z } from "zod";
import type { Report } from "../analysis/report.ts";
import { formatRerunOptions, readRerunOptions } from "../history/rerun_options.ts";
import { SCENARIO_FILE } from "../history/run_directory.ts";
import { FILTER_KEYS, type Gate, gateSchema, getMetricName, type Rules } from "../model/rules.ts";

const GATE_KEYS = ["check", "name", ...FILTER_KEYS, "per"];

/** Formats `command` as the user invokes Rollcall: installed, or in a checkout. */
export function formatCommandLine(command: string, args: string[] = []): string {
  const program = Deno.env.has("ROLLCALL_INSTALLED") ? "rollcall" : "deno task";
  return `${program} ${joinShellWords([command, ...args])}`;
}

/** A name or path that starts with a dash would be read as an option. */
export function escapeOperand(path: string): string {
  return path.startsWith("-") ? `./${path}` : path;
}

/** Reruns the saved scenario, which has the seed, the variant and every override, but no secret. */
export function formatRerunCommand(directory: string, { gates }: Report): string {
  const file = join(directory, SCENARIO_FILE);
  const added = gates.filter(({ added }) => added);
  if (!existsSync(file)) return formatReportCommand(directory, added);
  const args = [escapeOperand(file), ...formatRerunOptions(readRerunOptions(directory))];
  if (added.length === 0) return formatCommandLine("scenario", args);
  // Once in the scenario, an added gate would replace the implicit gate on the same metric.
  const addedMetricNames = added.map(getMetricName);
  const writtenGates = gates.filter((gate) =>
    !gate.implicit || addedMetricNames.includes(getMetricName(gate))
  );
  const assignment = `gates=${JSON.stringify(writtenGates.map(encodeGate))}`;
  return formatCommandLine("scenario", [...args, "--set", assignment]);
}

export function formatReportCommand(directory: string, added: Rules["gates"]): string {
  const gateArgs = added.map(encodeGate)
    .flatMap((gate) => ["--gate", typeof gate === "string" ? gate : JSON.stringify(gate)]);
  return formatCommandLine("report", [escapeOperand(directory), ...gateArgs]);
}

function encodeGate(gate: Gate | string): string | object {
  if (typeof gate === "string") return gate;
  const definition = extractGate(gate);
  return Object.keys(definition).length === 1 ? gate.check : z.encode(gateSchema, definition);
}

/** Strips the keys of a `GateResult` from `gate`. */
export function extractGate(gate: Gate): Gate {
  const entries = Object.entries(gate).filter(([key]) => GATE_KEYS.includes(key));
  return Object.fromEntries(entries) as Gate;
}
