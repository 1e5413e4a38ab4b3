import { join } from "node:path";
import { RunError } from "../common/errors.ts";
import { ensureCachedDirectory, type FetchContext } from "./cache.ts";
import { NODE, requireTool, requireToolchain, runTool } from "./tools.ts";

const NPM = { command: "npm", title: "npm", debianPackage: "npm", homebrewFormula: "node" };
const ERROR_LINE_COUNT = 8;

/** Only this package's install script runs, not those of its dependencies. */
export interface NpmPackage {
  name: string;
  version: string;
}

/** Returns a directory for `NODE_PATH`. On a cache miss, runs npm with the user's settings. */
export async function resolveModules(
  { name, version }: NpmPackage,
  context: FetchContext,
): Promise<string> {
  const packageSpec = `${name}@${version}`;
  // An addon loads only in the major version of Node that it was compiled for.
  const nodeMajor = parseInt(await requireToolchain(NODE));
  const entry = { category: "npm", name: packageSpec, buildInputs: [packageSpec, nodeMajor] };
  const directory = await ensureCachedDirectory(entry, context, async (prefix) => {
    async function runCommand(...command: string[]): Promise<void> {
      const errorOutput = await runTool(command, prefix, context.signal);
      if (errorOutput === undefined) return;
      const summary =
        `npm could not install ${packageSpec}. Check the network and the C toolchain.`;
      const outputTail = errorOutput.split("\n").slice(-ERROR_LINE_COUNT);
      throw new RunError("dependency-unavailable", [summary, ...outputTail].join("\n"));
    }
    await requireTool(NPM);
    context.reportProgress(`installing ${packageSpec} with npm (first use only)`);
    const manifest = { dependencies: { [name]: version }, allowScripts: { [packageSpec]: true } };
    await Deno.writeTextFile(join(prefix, "package.json"), JSON.stringify(manifest));
    const installFlags = ["--ignore-scripts", "--no-audit", "--no-fund"];
    await runCommand("npm", "install", "--prefix", prefix, ...installFlags);
    await runCommand("npm", "rebuild", "--prefix", prefix, name);
    // npm succeeds without compiling if the user's settings forbid scripts.
    await runCommand("node", "--eval", `require(${JSON.stringify(name)})`);
    return prefix;
  });
  return join(directory, "node_modules");
}
