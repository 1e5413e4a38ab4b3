import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Analysis } from "../analysis/analysis.ts";
import type { Cause, CauseCode } from "../common/causes.ts";
import { getErrorMessage, InputError } from "../common/errors.ts";
import { findClosestName } from "../common/suggest.ts";
import { readHistory } from "../history/reader.ts";
import { FORMAT_VERSION, type RecordOf } from "../history/records.ts";
import { HISTORY_FILE, requireHistory, SCENARIO_FILE } from "../history/run_directory.ts";
import { HistoryDamageError, isBlank } from "../history/unzip.ts";
import { encodeRules, type Rules, rulesSchema, rulesShape } from "../model/rules.ts";
import { formatProblem, isMap, type Problem, validateInput } from "../validation/problem.ts";
import { SourceFile } from "../validation/source.ts";
import type { ExplainedRunResult } from "./batch.ts";
import { withInvalidCauses } from "./report_files.ts";

export interface RunEvaluation extends Pick<ExplainedRunResult, "report" | "explanation"> {
  /** Set if the report is invalid only because `scenario.yaml` cannot be read. */
  rulesError?: InputError;
}

type RunIdentity = Pick<RecordOf<"run">, "scenario" | "variant" | "seed" | "expect">;

export interface ReadOptions {
  addedGates?: Rules["gates"];
  signal?: AbortSignal;
  /** Set if the run could not write its history: its identity, and the cause of the failure. */
  unrecorded?: RunIdentity & { cause: Cause };
}

/**
 * Evaluates the run in `directory`, and writes nothing. The rules come from its scenario file, so
 * that they can be edited there, or else from the history. A damaged history or scenario file gives
 * an invalid report.
 */
export async function readRun(
  directory: string,
  options: ReadOptions = {},
): Promise<RunEvaluation> {
  const { addedGates = [], unrecorded, signal } = options;
  const historyPath = unrecorded ? join(directory, HISTORY_FILE) : requireHistory(directory);
  const causes = unrecorded ? [unrecorded.cause] : [];
  // Reports are published, so they name a file without its directory.
  const addCause = (code: CauseCode, error: unknown) =>
    causes.push({ code, reason: stripDirectory(getErrorMessage(error), directory) });

  let rulesError: InputError | undefined;
  const fileRules = await readFileRules(directory).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    rulesError = error;
    return undefined;
  });

  const state: ReadState = { ended: false, isComplete: false };
  try {
    if (existsSync(historyPath) && !isBlank(historyPath)) {
      await analyzeHistory(historyPath, fileRules, state, options);
    }
  } catch (error) {
    // Any other `InputError` is a newer format, whose reports must not be replaced.
    const isUnsupported = error instanceof InputError && !(error instanceof HistoryDamageError);
    if (signal?.aborted || isUnsupported) throw error;
    addCause(error instanceof HistoryDamageError ? "history-damaged" : "internal-error", error);
    // No measure is reported: any of the records may be wrong.
    const analysis = createEmptyAnalysis(directory, state.header ?? unrecorded);
    const report = withInvalidCauses({ ...analysis.finish(), reasons: [], causes: [] }, causes);
    return { report, explanation: analysis.getExplanation() };
  }
  const { analysis = createEmptyAnalysis(directory, unrecorded), ended, isComplete } = state;

  // A truncated history may end before a name in a gate's filter first appears.
  for (const gate of ended && isComplete ? addedGates : []) {
    const problem = typeof gate !== "string" && analysis.knownNames.findProblem(gate);
    if (problem) throw new InputError(`The added gate ${problem}`);
  }
  if (ended && !isComplete) {
    const reason = "The history is truncated after its end record: its checksum is missing, or " +
      "its last line is not JSON.";
    causes.push({ code: "history-truncated", reason });
  }
  if (rulesError) addCause("invalid-input", rulesError);
  return {
    report: withInvalidCauses(analysis.finish(), causes),
    explanation: analysis.getExplanation(),
    ...rulesError && ended && isComplete && { rulesError },
  };
}

function stripDirectory(message: string, directory: string): string {
  return [HISTORY_FILE, SCENARIO_FILE]
    .reduce((text, file) => text.replaceAll(join(directory, file), file), message);
}

interface ReadState {
  header?: RecordOf<"run">;
  analysis?: Analysis;
  ended: boolean;
  isComplete: boolean;
}

/** Fills in `state` as it reads, so that the header is known even if a later line is damaged. */
async function analyzeHistory(
  historyPath: string,
  fileRules: FileRules | undefined,
  state: ReadState,
  { addedGates, signal }: ReadOptions,
): Promise<void> {
  function requireAnalysis(): Analysis {
    if (state.analysis) return state.analysis;
    throw new HistoryDamageError(`${historyPath}:1: it must start with a run record.`);
  }
  const onDelivery: Analysis["addDelivery"] = (t, sub, id, revision) =>
    requireAnalysis().addDelivery(t, sub, id, revision);
  const { isComplete } = await readHistory(historyPath, (record) => {
    state.ended ||= record.type === "end";
    if (state.analysis || record.type !== "run") return requireAnalysis().addRecord(record);
    state.header = record;
    const rules = parseRules(record.rules ?? {}, () => `${historyPath}:1`, HistoryDamageError);
    const merged = fileRules ? mergeRules(rules, fileRules) : rules;
    const notes = [...record.notes ?? [], ...describeEditedRules(rules, merged)];
    state.analysis = new Analysis({ ...record, notes }, merged, addedGates);
  }, { onDelivery, signal });
  state.isComplete = isComplete;
}

function createEmptyAnalysis(directory: string, identity?: RunIdentity): Analysis {
  const { scenario = basename(resolve(directory)), seed = 1, variant, expect } = identity ?? {};
  const format = FORMAT_VERSION;
  const header = { t: 0, type: "run", format, scenario, seed, variant, expect } as const;
  return new Analysis(header, rulesSchema.parse({}));
}

export async function readScenario(directory: string): Promise<SourceFile | undefined> {
  const file = join(directory, SCENARIO_FILE);
  return existsSync(file) ? await SourceFile.read(file) : undefined;
}

/** The rules of a scenario file, and its raw `data`, which distinguishes values from defaults. */
interface FileRules {
  rules: Rules;
  data: { maxLag?: unknown; calls?: Partial<Record<keyof Rules["calls"], unknown>> };
}

async function readFileRules(directory: string): Promise<FileRules | undefined> {
  const source = await readScenario(directory);
  if (!source) return undefined;
  const rules = parseRules(source.data, ({ path }) => `${source.file}:${source.getLine(path)}`);
  return { rules, data: source.data as FileRules["data"] };
}

/** A setting that the file omits keeps its recorded value: the default may be more lenient. */
function mergeRules(recorded: Rules, { rules, data }: FileRules): Rules {
  const selectRules = (writtenValue: unknown) => writtenValue === undefined ? recorded : rules;
  const { maxLag } = selectRules(data.maxLag);
  const { rate } = selectRules(data.calls?.rate).calls;
  const { retries } = selectRules(data.calls?.retries).calls;
  return { ...rules, maxLag, calls: { ...rules.calls, rate, retries } };
}

/** Notes edits to the settings other than gates that can change a verdict. */
function describeEditedRules(recorded: Rules, edited: Rules): string[] {
  const [from, to] = [recorded, edited].map((rules): Record<string, unknown> => {
    const { maxLag, calls } = encodeRules(rules);
    return { maxLag, "calls.rate": calls?.rate, "calls.retries": calls?.retries };
  });
  return Object.keys(from).filter((path) => from[path] !== to[path]).map((path) =>
    `${path} was edited after the run: it is ${to[path]} in ${SCENARIO_FILE}, ` +
    `and was ${from[path]}.`
  );
}

function parseRules(data: unknown, locate: (problem: Problem) => string, ErrorClass = InputError) {
  const { value, problems } = validateInput(rulesSchema, data);
  problems.push(...findMisspelledKeys(data));
  if (value && problems.length === 0) return value;
  const lines = problems.map((problem) => `${locate(problem)}: ${formatProblem(problem)}`);
  throw new ErrorClass(lines.join("\n"));
}

/** Other keys are not validated here, but a misspelled "gates" must not drop every gate. */
function findMisspelledKeys(data: unknown): Problem[] {
  return Object.keys(isMap(data) ? data : {}).flatMap((key) => {
    const nearestKey = findClosestName(key, Object.keys(rulesShape)) ?? key;
    const message = `is not a known key. Did you mean "${nearestKey}"?`;
    return nearestKey === key ? [] : [{ path: [key], message }];
  });
}
