import { getErrorMessage, InputError } from "../common/errors.ts";
import { evaluateDirectory } from "../library/evaluate.ts";
import type { GateInput } from "../library/scenario_input.ts";
import { isSingleRun } from "../report/batch_builder.ts";
import { yaml } from "../validation/yaml.ts";
import { EXIT_CODES } from "./exit_status.ts";
import { printResult, printRunSummary } from "./output.ts";

type Options = { gate?: string[]; json?: boolean };

export async function runReportCommand(directory: string, { gate = [], json }: Options) {
  const result = await evaluateDirectory(directory, { gates: gate.map(parseGate) });
  if (!json && isSingleRun(result)) printRunSummary(result.runs[0].report, directory);
  printResult(result, { json });
  return EXIT_CODES[result.verdict];
}

/** Parses `--gate`: a check, or a filtered gate as a YAML map. */
function parseGate(text: string): GateInput {
  try {
    return text.includes(":") ? yaml.parse(text, { prettyErrors: false }) : text;
  } catch (error) {
    const hint = "Write { check: ..., per: consumer }.";
    throw new InputError(`--gate ${text}: ${getErrorMessage(error)}. ${hint}`);
  }
}
