import { InputError } from "../common/errors.ts";
import { compareRuns } from "../library/compare.ts";
import { EXIT_CODES } from "./exit_status.ts";
import { printResult } from "./output.ts";

type Options = { tolerance?: string; out?: string; json?: boolean };

export async function runCompareCommand(directories: string[], { tolerance, out, json }: Options) {
  const share = tolerance === undefined ? undefined : parseTolerance(tolerance);
  const result = await compareRuns(directories, { tolerance: share, out });
  printResult(result, { json });
  return EXIT_CODES[result.verdict];
}

/** Accepts `25%` or `0.25`. Rejects a bare 1 or 5, which could be a fraction or a percentage. */
function parseTolerance(text: string): number {
  if (/^\d+(?:\.\d+)? ?%$/.test(text) && parseFloat(text) <= 100) return parseFloat(text) / 100;
  if (/^0(?:\.\d+)?$/.test(text)) return Number(text);
  throw new InputError(`--tolerance ${text}: it must be a share from 0% to 100%, such as 25%.`);
}
