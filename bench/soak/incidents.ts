import { basename, join } from "node:path";
import { getErrorMessage } from "../../src/common/errors.ts";
import { formatCountWithNoun } from "../../src/common/format.ts";
import { evaluateOutcome } from "../../src/report/outcome.ts";
import { listScenarios } from "../../src/scenario/catalog.ts";
import { loadPlans, type Plan } from "../../src/scenario/load.ts";
import { SourceFile } from "../../src/validation/source.ts";
import { reportTarget } from "../metrics.ts";
import { runRollcall } from "../rollcall.ts";

const RUN_TIMEOUT_MS = 10 * 60_000;

/** Runs each variant of the incident `name`, and lists how they differ from their `expect`. */
async function findMismatches(name: string, plans: Plan[], parent: string): Promise<string[]> {
  const mismatches = [];
  for (const { variant } of plans) {
    const outputDirectory = join(parent, `${basename(name)}-${variant}`);
    const options = { signal: AbortSignal.timeout(RUN_TIMEOUT_MS), args: ["--variant", variant!] };
    const { verdict, reasons } = evaluateOutcome(await runRollcall(name, outputDirectory, options));
    if (verdict !== "pass") mismatches.push(`${variant}: ${reasons.join(" ")}`);
  }
  return mismatches;
}

/** Runs the incidents of `registries` (all, if empty). Returns whether each ended as expected. */
export async function runIncidents(parent: string, registries: string[]): Promise<boolean> {
  let [incidentCount, passedCount] = [0, 0];
  for (const { name, file } of listScenarios()) {
    if (!name.startsWith("incidents/")) continue;
    const plans = loadPlans(name, await SourceFile.read(file), {});
    if (registries.length > 0 && !registries.includes(plans[0].scenario.registry.type)) continue;
    const mismatches = await findMismatches(name, plans, parent).catch((
      error,
    ) => [getErrorMessage(error)]);
    console.log(
      `${basename(name)}: ${mismatches.length > 0 ? `FAILED in ${parent}` : "as expected"}`,
    );
    for (const mismatch of mismatches) console.log(`  ${mismatch}`);
    incidentCount++;
    if (mismatches.length === 0) passedCount++;
  }
  return reportTarget(
    `${passedCount} of ${formatCountWithNoun(incidentCount, "incident")} ended as expected`,
    passedCount === incidentCount && (incidentCount > 0 || registries.length > 0),
  );
}
