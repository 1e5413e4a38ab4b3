import {
  checkDependency,
  type Dependency,
  listAdapterDependencies,
} from "../cluster/dependencies.ts";
import { RunError } from "../common/errors.ts";
import type { RegistryDriver, ServerSettings } from "../driver/registry_driver.ts";
import { VERSION } from "../common/version.ts";
import { loadScenarios } from "../library/load.ts";
import { getCacheDirectory } from "../process/cache.ts";
import { DENO_CONFIG } from "../process/deno.ts";
import {
  checkToolchainVersion,
  getToolVersion,
  isOlderVersion,
  JAVA,
  MAVEN,
  NODE,
  runTool,
} from "../process/tools.ts";
import { registries } from "../registries/mod.ts";
import { formatCommandLine } from "../report/command_line.ts";
import { formatTable } from "../report/text_table.ts";
import { ensureAotCache } from "../run/aot_build.ts";
import type { Plan } from "../scenario/load.ts";
import { getTerminalWidth } from "./display.ts";
import { EXIT_CODES, InterruptHandler } from "./exit_status.ts";

const TOOLS = [
  { ...JAVA, purpose: "runs most servers" },
  { ...MAVEN, purpose: "fetches their jars, once" },
  { ...NODE, purpose: "runs the node-zookeeper adapter" },
];

/** Without `names` it checks every dependency, but fails only if the first registry cannot run. */
export async function runDoctorCommand(names: string[], { fill = false }: { fill?: boolean }) {
  const dependencies = names.length > 0
    ? listDependencies((await loadScenarios(names, {})).flat())
    : registries
      .map((driver) => getServerDependency(driver, driver.settings.serverSchema.parse({})))
      .concat(registries.flatMap(listAdapterDependencies));
  using interruption = new InterruptHandler();
  const { signal } = interruption;
  if (fill) await fetchModules(signal);
  const versions = await Promise.all(TOOLS.map(({ command }) => getToolVersion(command)));
  const [, mavenVersion] = versions;
  const printedTasks = new Set<string>();
  // Prints each task once, without the progress that follows it in parentheses.
  const reportProgress = (progress: string) => {
    const [task] = progress.split(" (");
    if (!printedTasks.has(task)) console.error(task);
    printedTasks.add(task);
  };
  const statuses = [];
  for (const dependency of dependencies) {
    statuses.push(await checkDependency(dependency, { signal, reportProgress, cachedOnly: !fill }));
    if (interruption.exitCode) return interruption.exitCode;
  }

  const layout = { width: getTerminalWidth() };
  const tools = TOOLS.map(({ command, purpose, minVersion }, i) => {
    const version = versions[i];
    const suffix = version && isOlderVersion(version, minVersion) ? ", too old" : "";
    return [command, (version ?? "missing") + suffix, `${purpose}; ${minVersion} or later`];
  });
  const rows = statuses.map(({ state, detail = "" }, i) => [dependencies[i].name, state, detail]);
  const cacheDirectory = getCacheDirectory();
  console.log(`Rollcall ${VERSION} on Deno ${Deno.version.deno}. Its cache is ${cacheDirectory}`);
  console.log(`\nTools\n${formatTable(tools, layout)}`);
  if (rows.length > 0) console.log(`\nServers and real clients\n${formatTable(rows, layout)}`);

  const requiredStatuses = names.length > 0 ? statuses : statuses.slice(0, 1);
  const problems = [
    ...requiredStatuses.flatMap(({ state, detail = "" }) => state === "missing" ? detail : []),
    ...requiredStatuses.flatMap(({ category }) =>
      category === "jars" && checkToolchainVersion(MAVEN, mavenVersion) || []
    ),
  ];
  if (statuses.some(({ state }) => state === "not cached")) {
    const fillCommand = formatCommandLine("doctor", [...names, "--fill"]);
    console.log(`\nA run fetches what is not cached. To do that now: ${fillCommand}`);
  }
  console.log(`\n${[...new Set(problems)].join("\n") || "Nothing needed is missing."}`);
  return problems.length > 0 ? EXIT_CODES.fail : EXIT_CODES.pass;
}

function getServerDependency(driver: RegistryDriver, settings: ServerSettings): Dependency {
  return {
    name: `${driver.type} ${driver.servers.getVersion?.(settings) ?? ""}`.trim(),
    async prepare(context) {
      const aotCache = await ensureAotCache(driver, settings, context);
      if (aotCache?.state === "missing") return { state: "not cached", detail: "its AOT cache" };
      if (aotCache?.state !== "failed") return;
      const [reason] = aotCache.readFailure().split("\n");
      return { state: "ready", detail: `without an AOT cache. ${reason}` };
    },
  };
}

function listDependencies(plans: Plan[]): Dependency[] {
  const dependencies = plans.flatMap(({ scenario: { driver, registry, groups } }) => [
    ...registry.connect ? [] : [getServerDependency(driver, registry)],
    ...listAdapterDependencies(driver).filter(({ adapter }) =>
      groups.some(({ real }) => real?.adapter === adapter)
    ),
  ]);
  return [...new Map(dependencies.map((dependency) => [dependency.name, dependency])).values()];
}

/** Caches all modules now. Deno would fetch each on first import, possibly while offline. */
async function fetchModules(signal: AbortSignal): Promise<void> {
  const command = [Deno.execPath(), "install", "--quiet", "--frozen", "--config", DENO_CONFIG];
  const failure = await runTool(command, ".", signal);
  if (!failure) return;
  const message = `Deno could not fetch Rollcall's libraries. ${failure}`;
  throw new RunError("dependency-unavailable", message);
}
