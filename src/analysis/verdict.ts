import type { Cause } from "../common/causes.ts";
import { formatMs, formatStepLabel } from "../common/format.ts";
import type { RecordOf } from "../history/records.ts";
import { toSentence } from "./explain/finding_format.ts";
import { formatGateLabel, formatGateResult } from "./gates/format.ts";
import type { Report } from "./report.ts";

/** `invalid` takes precedence over `fail`, and its causes are listed first. */
export function computeVerdict(
  { gates, steps, generator: { lag } }: Pick<Report, "gates" | "steps" | "generator">,
  recordedCauses: Cause[],
  proofs: Iterable<RecordOf<"proof">>,
  deaths: RecordOf<"server-died">[],
  maxLag: number,
): Pick<Report, "verdict" | "reasons" | "causes"> {
  const invalid = [...recordedCauses];
  if (lag.p99 !== null && lag.p99 > maxLag) {
    invalid.push({
      code: "generator-lag",
      reason: `The load generator was overloaded: generator.lag.p99 is ${formatMs(lag.p99)} for ` +
        `${lag.source}, above maxLag (${formatMs(maxLag)}). Give it more CPU, or reduce the load.`,
    });
  }
  for (const { step, applied, text } of proofs) {
    const label = steps[step] ? formatStepLabel(steps[step], step) : `step ${step}`;
    if (!applied) {
      invalid.push({ code: "step-not-applied", reason: `Not applied: ${label}: ${text}.` });
    }
  }
  const failed = gates.filter(({ verdict }) => verdict === "fail").map((gate): Cause => ({
    code: "gate-failed",
    reason: toSentence(`The gate ${formatGateLabel(gate)} failed: ${formatGateResult(gate)}`),
  }));
  // In an aborted run, missing proofs and invalid gates are consequences, and are not listed.
  if (recordedCauses.length === 0) {
    for (const [index, step] of steps.entries()) {
      if (step.applied !== null) continue;
      const reason = `The history has no proof that ${formatStepLabel(step, index)} was applied.`;
      invalid.push({ code: "step-unproven", reason });
    }
    for (const gate of gates) {
      // A failed gate decides the verdict, whatever another's censored samples would have shown.
      if (!gate.code || gate.code === "gate-censored" && failed.length > 0) continue;
      const reason = toSentence(`The gate ${formatGateLabel(gate)} ${gate.note}`);
      invalid.push({ code: gate.code, reason });
    }
  }

  const verdict = invalid.length > 0 ? "invalid" : failed.length > 0 ? "fail" : "pass";
  // The cause of a failed start quotes the server's log already.
  const failedStarts = recordedCauses.filter(({ code }) => code === "server-start-failed");
  const crashes = deaths.flatMap(({ server, exit, log }): Cause[] => {
    if (failedStarts.some((cause) => cause.server === server)) return [];
    const logIntro = log.length > 0 ? " Its log ends:" : "";
    const reason = [`${server} crashed unexpectedly (${exit}).${logIntro}`, ...log].join("\n");
    return [{ code: "server-crashed", reason, server }];
  });
  const causes = verdict === "pass" ? [] : [...invalid, ...failed, ...crashes];
  return { verdict, reasons: causes.map(({ reason }) => reason), causes };
}
