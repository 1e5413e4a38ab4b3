import { partialDeepStrictEqual } from "node:assert";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { evaluateRunDirectory } from "../../src/library/evaluate.ts";

const RECORDED_RUN = join(import.meta.dirname, "../format-1");

for (const files of [["history.jsonl.gz", "scenario.yaml"], ["history.jsonl.gz"]]) {
  Deno.test(`a format 1 run evaluates to its stored report, from ${files.join(" and ")}`, async () => {
    const directory = Deno.makeTempDirSync();
    for (const file of files) copyFileSync(join(RECORDED_RUN, file), join(directory, file));
    const { reasons, ...expected } = JSON.parse(
      Deno.readTextFileSync(join(RECORDED_RUN, "report.json")),
    );
    const report = await evaluateRunDirectory(directory);
    partialDeepStrictEqual(report, expected);
    partialDeepStrictEqual(report.causes, reasons.map(() => ({ code: "gate-failed" })));
    Deno.removeSync(directory, { recursive: true });
  });
}
