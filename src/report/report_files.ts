import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Verdict } from "../analysis/report.ts";
import type { Cause } from "../common/causes.ts";
import { getErrorMessage } from "../common/errors.ts";
import {
  assertUnusedDirectory,
  createDirectoryError,
  createFileExistsError,
  createRunDirectory,
  JUNIT_FILE,
  PLAN_FILE,
  REPORT_FILES,
  SUMMARY_FILE,
} from "../history/run_directory.ts";

type WithVerdict = { verdict: Verdict; reasons: string[]; causes?: Cause[] };

export function withInvalidCauses<T extends WithVerdict>(result: T, causes: Cause[]): T {
  if (causes.length === 0) return result;
  return {
    ...result,
    verdict: "invalid",
    reasons: [...causes.map(({ reason }) => reason), ...result.reasons],
    ...result.causes && { causes: [...causes, ...result.causes] },
  };
}

export function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2) + "\n";
}

/** Returns one message per failure. Removal works on a full disk, where overwriting may not. */
export function removeReports(directory: string): string[] {
  return REPORT_FILES.flatMap((file) =>
    tryFileOperation(file, () => rmSync(join(directory, file), { force: true }))
  );
}

/**
 * Replaces the reports in `directory`, so that none is ever stale or partial. If one cannot be
 * written, the verdict becomes `invalid`, and the others are rewritten with that verdict.
 */
export function writeReports<T extends WithVerdict>(
  directory: string,
  result: T,
  render: (result: T) => Record<string, string>,
): T {
  const replace = (files: Record<string, string>) => [
    ...removeReports(directory),
    ...Object.entries(files).flatMap(([file, text]) =>
      tryFileOperation(file, () => writeFileAtomically(join(directory, file), text))
    ),
  ];
  const [problem] = replace(render(result));
  if (problem === undefined) return result;
  const invalid = withInvalidCauses(result, [{ code: "write-failed", reason: problem }]);
  replace(render(invalid));
  return invalid;
}

function writeFileAtomically(path: string, text: string): void {
  const temporaryPath = `${path}.${Deno.pid}.partial`;
  try {
    Deno.writeTextFileSync(temporaryPath, text);
    Deno.renameSync(temporaryPath, path);
  } finally {
    rmSync(temporaryPath, { force: true });
  }
}

function tryFileOperation(file: string, action: () => void): string[] {
  try {
    action();
    return [];
  } catch (error) {
    // The rest of the message is a local path, which a published report must not contain.
    return [`Cannot write ${file}: ${getErrorMessage(error).split(/[:,] \w+ '/)[0]}.`];
  }
}

const UNFINISHED_MESSAGE = "Rollcall has not finished here: it is still running, or it was killed.";

const PLACEHOLDER_REPORTS = {
  [JUNIT_FILE]: `<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rollcall" tests="1" failures="0" errors="1">
  <testsuite name="rollcall" tests="1" failures="0" errors="1">
    <testcase classname="rollcall" name="finishes"><error message="${UNFINISHED_MESSAGE}"/></testcase>
  </testsuite>
</testsuites>
`,
  [SUMMARY_FILE]: `## INVALID\n\n${UNFINISHED_MESSAGE}\n`,
};

/**
 * Reserves `directory` for one command: of two that race, only one can create the first file. Until
 * the real reports replace them, the placeholders keep a killed CI job from appearing to pass.
 */
export function reserveDirectory(directory: string, extraFiles: Record<string, string> = {}): void {
  assertUnusedDirectory(directory);
  createRunDirectory(directory);
  for (const [file, text] of Object.entries({ ...PLACEHOLDER_REPORTS, ...extraFiles })) {
    try {
      Deno.writeTextFileSync(join(directory, file), text, { createNew: true });
    } catch (error) {
      if (error instanceof Deno.errors.AlreadyExists) throw createFileExistsError(directory, file);
      releaseDirectory(directory);
      throw createDirectoryError(directory, error);
    }
  }
}

/** Undoes `reserveDirectory` if nothing was started. */
export function releaseDirectory(directory: string): void {
  for (const file of [PLAN_FILE, SUMMARY_FILE, JUNIT_FILE]) {
    rmSync(join(directory, file), { force: true });
  }
}
