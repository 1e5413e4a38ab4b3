import { isDeepStrictEqual } from "node:util";
import { InputError } from "../../common/errors.ts";
import { SCENARIO_FILE } from "../../history/run_directory.ts";
import { rulesShape } from "../../model/rules.ts";
import { findLiteralSecrets, REDACTED_VALUE } from "../../scenario/secrets.ts";
import { isMap } from "../../validation/problem.ts";
import type { EvaluatedRun, RunGroup } from "../batch_builder.ts";
import { readScenario } from "../read_run.ts";
import { truncateText } from "../sanitize.ts";

/** `path` is dotted. */
type Difference = { path: string; from: unknown; to: unknown };

/** These keys control only evaluation and timeouts, or are compared through the report. */
const IGNORED_KEYS = [
  ...Object.keys(rulesShape).filter((key) => key !== "calls"),
  ...["$schema", "description", "seed", "warmup", "settle"],
];

/** Reads the scenario file in the run `directory`. Returns undefined if there is no readable one. */
export async function readRunSettings(directory: string) {
  const source = await readScenario(directory).catch((error) => {
    if (!(error instanceof InputError)) throw error;
  });
  if (!source || !isMap(source.data)) return undefined;
  // A scenario saved by an older release may contain a secret, and differences are published.
  for (const path of findLiteralSecrets(source.data)) redactValue(source.data, path);
  const entries = Object.entries(source.data).filter(([key]) => !IGNORED_KEYS.includes(key));
  return Object.fromEntries(entries);
}

function redactValue(node: unknown, [key, ...rest]: string[]): void {
  if (!isContainer(node)) return;
  if (rest.length === 0) node[key] = REDACTED_VALUE;
  else redactValue(node[key], rest);
}

/** Whether `value` is a map or an array. */
function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

export function listChangedSettings(from: unknown, to: unknown, path: string[] = []): Difference[] {
  if (isDeepStrictEqual(from, to)) return [];
  if (!isContainer(from) || !isContainer(to)) return [{ path: path.join("."), from, to }];
  return Object.keys({ ...from, ...to })
    .flatMap((key) => listChangedSettings(from[key], to[key], [...path, key]));
}

const MAX_LISTED_CHANGES = 3;

const FLEET_KEYS = ["services", "providers", "consumers", "contenders"];

type AttributeReader = (run: EvaluatedRun) => string | number | undefined;

/** The conditions of a run that its report records. */
const RUN_ATTRIBUTES: Record<string, AttributeReader> = {
  scenario: ({ report }) => report.scenario,
  seed: ({ report }) => report.seed,
  registry: ({ report }) => report.registry,
  machine: ({ report: { origin } }) => {
    if (!origin) return undefined;
    const { os, cpu, cores, memoryBytes } = origin.machine;
    return `${os}, ${cores} cores of ${cpu}, ${Math.round(memoryBytes / 1024 ** 3)} GB`;
  },
};

/** Describes how the conditions and settings of `candidate` differ from those of `baseline`. */
export async function listRunDifferences(baseline: RunGroup, candidate: RunGroup) {
  const readers = { ...RUN_ATTRIBUTES };
  const reports = [...baseline.runs, ...candidate.runs].map(({ report }) => report);
  const isSameRegistry = reports.every(({ registry }) => registry === reports[0].registry);
  if (isSameRegistry) {
    readers["AOT cache"] = ({ report }) => report.origin?.aotCache ? "used" : "not used";
  }
  for (const { origin } of reports) {
    for (const program of Object.keys(origin?.versions ?? {})) {
      if (!isSameRegistry && reports.some((report) => !report.origin?.versions[program])) continue;
      readers[`${program} version`] = (run) => run.report.origin?.versions[program];
    }
  }
  const messages = Object.entries(readers).flatMap(([name, read]) => {
    const [from, to] = [baseline, candidate].map(({ runs }) =>
      [...new Set(runs.map((run) => read(run) ?? "unknown"))].sort().join(" and ")
    );
    return from === to ? [] : `the ${name} differs: ${to}, against ${from} in the baseline.`;
  });
  const [from, to] = await Promise.all(
    [baseline, candidate].map(({ runs }) => readRunSettings(runs[0].directory)),
  );
  if (!from || !to) {
    messages.push(`without ${SCENARIO_FILE} on both sides, fleet and timeline are not checked.`);
    return messages;
  }
  const changesByCategory = Map.groupBy(listChangedSettings(from, to), ({ path }) => {
    const [key] = path.split(".");
    if (FLEET_KEYS.includes(key)) return "the fleet differs";
    return key === "timeline" ? "the timeline differs" : "settings differ";
  });
  for (const [category, changes] of changesByCategory) {
    messages.push(`${category}: ${formatChangedSettings(changes)}.`);
  }
  return messages;
}

function formatChangedSettings(changes: Difference[]): string {
  const format = (value: unknown) =>
    truncateText(typeof value === "string" ? value : JSON.stringify(value) ?? "unset", 60);
  const omittedCount = changes.length - MAX_LISTED_CHANGES;
  return [
    ...changes.slice(0, MAX_LISTED_CHANGES)
      .map(({ path, from, to }) => `${path} is ${format(to)}, was ${format(from)}`),
    ...omittedCount > 0 ? [`and ${omittedCount} more`] : [],
  ].join("; ");
}
