import { Command, CommanderError, Option } from "commander";
import { removeEmptyDirectoriesOnDispose } from "../common/directories.ts";
import { InputError, RunError } from "../common/errors.ts";
import { VERSION } from "../common/version.ts";
import { preserveExitCode } from "../process/deno.ts";
import { sanitizeText } from "../report/sanitize.ts";
import { MAX_SHARDS } from "../shards/constants.ts";
import { EXIT_CODES } from "./exit_status.ts";
import {
  addAllowHostOption,
  addExecutionOptions,
  addSafetyOptions,
  addShardOptions,
  appendValue,
  createIntegerParser,
  listGivenOptions,
  requireArgumentValues,
  resolveSharding,
} from "./options.ts";
import { getStdoutError, redirectConsole, writeStderr, writeStdout } from "./standard_streams.ts";

const JSON_HELP = "print only the result, as JSON";
const SEED_HELP = "seed for the steps' choice of targets";
const SET_HELP = "override one value, given as YAML (repeatable)";
const parseSeed = createIntegerParser(0, 2 ** 32 - 1);

/** Each command imports its own code lazily, which keeps start-up short. */
function createAction<A, B>(load: () => Promise<(operand: A, options: B) => Promise<number>>) {
  return async (operand: A, options: B) => {
    Deno.exitCode = await (await load())(operand, options);
  };
}

const program = new Command("rollcall")
  .description("Chaos tests for service discovery, against real registry servers.")
  .version(VERSION)
  .hook("preAction", async (_program, command) => {
    requireArgumentValues(command);
    // Within a dynamic import, Deno resolves a package again at every import statement, unless it
    // is already loaded. Every command has dozens of these statements for zod.
    await import("zod");
  })
  .configureOutput({ writeOut: writeStdout, writeErr: writeStderr })
  .exitOverride();

addShardOptions(addExecutionOptions(program.command("scenario")))
  .description("run scenarios; with no argument, list them")
  .argument("[scenarios...]", "scenario files, or scenario names (shipped, or in ./scenarios)")
  .option("--seed <n>", SEED_HELP, parseSeed)
  .option("--set <key.path=value>", SET_HELP, appendValue)
  .option("--variant <name>", "run only this variant")
  .option("--repeat <n>", "runs per scenario and variant", createIntegerParser(1, 1000), 1)
  .option("--out <directory>", "output directory (default: reports/<scenario>/<time>)")
  .option("--dry-run", "validate and print the schedule; start nothing")
  .addOption(new Option("--json", JSON_HELP).conflicts("dryRun"))
  .action(async (names, options, command) => {
    const [option] = listGivenOptions(command);
    if (names.length === 0 && option) {
      throw new InputError(
        `${option.long} needs a scenario to run. Give one, and check that every option has its value.`,
      );
    }
    const sharding = resolveSharding(options);
    if (names.length === 0) {
      Deno.exitCode = await (await import("./list_command.ts")).runListCommand();
    } else if (options.dryRun) {
      Deno.exitCode = await (await import("./dry_run_command.ts")).runDryRunCommand(names, options);
    } else if (sharding && sharding.index > 1) {
      const { runShardAgentCommand } = await import("./shard_agent_command.ts");
      Deno.exitCode = await runShardAgentCommand(names, { ...options, sharding });
    } else {
      const { runScenarioCommand } = await import("./scenario_command.ts");
      Deno.exitCode = await runScenarioCommand(names, { ...options, sharding });
    }
  });

program.command("report")
  .description("evaluate recorded runs again, and rewrite their reports")
  .argument("<directory>", "a run directory, or a directory of runs")
  .option("--gate <gate>", 'add a gate, such as "removal.max < 5s" (repeatable)', appendValue)
  .option("--json", JSON_HELP)
  .action(createAction(async () => (await import("./report_command.ts")).runReportCommand));

program.command("compare")
  .description("compare runs with a baseline, and fail on a regression")
  .argument("<directories...>", "run directories or directories of runs; the first is the baseline")
  .option("--tolerance <share>", "allowed increase of a metric (default: 25%)")
  .option("--out <directory>", "output directory (default: reports/compare/<time>)")
  .option("--json", JSON_HELP)
  .action(createAction(async () => (await import("./compare_command.ts")).runCompareCommand));

addExecutionOptions(program.command("capacity"))
  .description("find the largest load at which the gates pass")
  .argument("<scenario>", "a scenario name or file")
  .option("--vary <key.path>", 'the setting to vary, or "scale" to multiply every group')
  .option("--from <value>", "the lightest load to try")
  .option("--to <value>", "the heaviest load to try")
  .option("--production <value>", "the value in production, at which the gates must pass")
  .option("--precision <share>", "relative precision of the limit (default: 5%)")
  .option("--repeat <n>", "runs on each side of the limit (default: 3)", createIntegerParser(1, 20))
  .option("--seed <n>", SEED_HELP, parseSeed)
  .option("--set <key.path=value>", SET_HELP, appendValue)
  .option("--variant <name>", "search only this variant")
  .option("--out <directory>", "directory to write or resume (default: reports/<scenario>/<time>)")
  .option("--json", "print the capacity report as JSON")
  .action(createAction(async () => (await import("./capacity_command.ts")).runCapacityCommand));

addAllowHostOption(program.command("clean"))
  .description("delete the namespace that a killed run left on an existing cluster")
  .argument("<directory>", "the run directory")
  .action(createAction(async () => (await import("./clean_command.ts")).runCleanCommand));

program.command("check-client")
  .description("check that a real client conforms to the adapter protocol")
  .argument("<command...>", 'its program and arguments, after "--"')
  .option("--registry <type>", "the registry that it connects to", "zookeeper")
  .option("--out <directory>", "output directory (default: reports/check-client/<time>)")
  .action(
    createAction(async () => (await import("./check_client_command.ts")).runCheckClientCommand),
  );

addSafetyOptions(program.command("kubernetes"))
  .description("write an Indexed Job that runs a scenario's shards, and a Dockerfile")
  .argument("<scenario>", "a scenario with registry.connect")
  .requiredOption("--shards <n>", "the number of pods", createIntegerParser(2, MAX_SHARDS))
  .requiredOption("--image <name>", "the name under which you will push the image")
  .option("--name <name>", "the name of the Job, Service, ConfigMap and Secret", "rollcall")
  .option("--claim <name>", "a persistent volume claim for the run directory")
  .option("--set <key.path=value>", SET_HELP, appendValue)
  .option("--variant <name>", "the variant to run")
  .option("--out <directory>", "output directory", "kubernetes")
  .action(createAction(async () => (await import("./kubernetes_command.ts")).runKubernetesCommand));

program.command("init")
  .description("write a commented scenario to start from")
  .argument("[file]", "the file to write", "scenarios/first.yaml")
  .option("--registry <type>", "the registry to test", "zookeeper")
  .action(createAction(async () => (await import("./init_command.ts")).runInitCommand));

program.command("doctor")
  .description("check which dependencies are installed or missing")
  .argument("[scenarios...]", "check only the dependencies of these scenarios")
  .option("--fill", "download what is not cached, for offline use")
  .action(createAction(async () => (await import("./doctor_command.ts")).runDoctorCommand));

program.command("schema")
  .description("print the JSON Schema of scenario files")
  .action(async () => {
    const { createJsonSchema } = await import("../scenario/json_schema.ts");
    console.log(JSON.stringify(createJsonSchema(), null, 2));
  });

// By default an uncaught error exits with 1, which is the exit code of a failed gate.
function exitOnInternalError(error: unknown): never {
  console.error("Rollcall itself failed:", error);
  Deno.exit(EXIT_CODES.invalid);
}
globalThis.addEventListener("error", (event) => exitOnInternalError(event.error));
globalThis.addEventListener("unhandledrejection", (event) => exitOnInternalError(event.reason));

/** Prints an expected error, and returns its exit code. */
function reportError(error: unknown): number {
  if (error instanceof CommanderError) {
    return error.exitCode === 0 ? EXIT_CODES.pass : EXIT_CODES.badInput;
  }
  if (!(error instanceof InputError || error instanceof RunError)) exitOnInternalError(error);
  const isInput = error instanceof InputError;
  console.error(sanitizeText(isInput ? error.message : `INVALID: ${error.message}`));
  return isInput ? EXIT_CODES.badInput : EXIT_CODES.invalid;
}

preserveExitCode();
redirectConsole();
let errorExitCode: number | undefined;
try {
  using _cleanup = removeEmptyDirectoriesOnDispose();
  await program.parseAsync(Deno.args, { from: "user" });
} catch (error) {
  errorExitCode = reportError(error);
}
if (getStdoutError() !== undefined) {
  console.error(`Cannot write to standard output: ${getStdoutError()}.`);
  errorExitCode ||= Deno.exitCode || EXIT_CODES.invalid;
}
if (errorExitCode !== undefined) Deno.exit(errorExitCode);
