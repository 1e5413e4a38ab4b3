import type { Report } from "../analysis/report.ts";
import { InputError } from "../common/errors.ts";
import { suggestName } from "../common/suggest.ts";
import { assertUnusedDirectory, createDatedDirectory } from "../history/run_directory.ts";
import { registries } from "../registries/mod.ts";
import { listFailedRequestNotes } from "../report/run_text.ts";
import { sanitizeText } from "../report/sanitize.ts";
import { formatColoredVerdict } from "../report/terminal.ts";
import { formatTable } from "../report/text_table.ts";
import { CONFORMANCE_REQUIREMENTS, createConformanceScenario } from "../scenario/conformance.ts";
import { loadPlans } from "../scenario/load.ts";
import { SourceFile } from "../validation/source.ts";
import { getTerminalWidth } from "./display.ts";
import { EXIT_CODES, InterruptHandler } from "./exit_status.ts";
import { runPlanWithDisplay } from "./scenario_command.ts";

const NAME = "check-client";

type Options = { registry: string; out?: string };

export async function runCheckClientCommand(command: string[], options: Options) {
  const supportedRegistries = registries.filter(({ realClients }) => realClients);
  const registry = supportedRegistries.find(({ type }) => type === options.registry);
  if (!registry) {
    const hint = suggestName(options.registry, supportedRegistries.map(({ type }) => type));
    throw new InputError(`--registry ${options.registry} supports no real clients. ${hint}`);
  }
  if (options.out !== undefined) assertUnusedDirectory(options.out);
  const text = JSON.stringify(createConformanceScenario(registry, command));
  const [plan] = loadPlans(NAME, new SourceFile(NAME, text));
  const directory = options.out ?? createDatedDirectory(NAME);
  using interruption = new InterruptHandler();
  const runOptions = { runDirectory: directory, signal: interruption.signal, first: true };
  const report = await runPlanWithDisplay(plan, NAME, runOptions);
  console.log(`\n${formatConformanceResult(report)}\n\nFiles are in ${directory}`);
  return interruption.exitCode ?? EXIT_CODES[report.verdict];
}

function formatConformanceResult(report: Report): string {
  const { verdict, causes, gates } = report;
  if (verdict === "invalid") {
    // All processes run one program and usually fail for one reason, so only the first is shown.
    const cause = causes.find(({ code }) => !code.startsWith("gate-"));
    return `${formatColoredVerdict(verdict)}: the check could not be completed.` +
      (cause ? `\n${sanitizeText(cause.reason)}` : "");
  }
  const rows = CONFORMANCE_REQUIREMENTS.map(({ requirement, hint }, i) => [
    formatColoredVerdict(gates[i].verdict),
    gates[i].verdict === "pass" ? requirement : `${requirement}. ${hint}`,
  ]);
  const conclusion = verdict === "pass" ? "conforms" : "does not conform";
  return [
    formatTable(rows, { width: getTerminalWidth() }),
    ...listFailedRequestNotes(report),
    `The client ${conclusion}.`,
  ].join("\n\n");
}
