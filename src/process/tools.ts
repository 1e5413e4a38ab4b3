import { stripVTControlCharacters } from "node:util";
import { RunError } from "../common/errors.ts";

export interface Tool {
  command: string;
  title: string;
  debianPackage: string;
  homebrewFormula: string;
}

/** Throws an error with the install command if `tool` is not on the PATH. */
export async function requireTool(tool: Tool): Promise<void> {
  const lookup = new Deno.Command("/bin/sh", { args: ["-c", 'command -v "$0"', tool.command] });
  if ((await lookup.output()).success) return;
  const installCommand = Deno.build.os === "darwin"
    ? `brew install ${tool.homebrewFormula}`
    : `sudo apt-get install ${tool.debianPackage}`;
  const problem = `${tool.title} is needed, but "${tool.command}" is not on the PATH.`;
  throw new RunError("dependency-unavailable", `${problem} Install it: ${installCommand}`);
}

/** Tool output may contain a mirror URL with a password. */
export function removeUrlCredentials(output: string): string {
  return output.replace(/\/\/[^\s/]*@/g, "//");
}

/** Runs a command to completion. Returns its output if it failed, otherwise `undefined`. */
export async function runTool([command, ...args]: string[], cwd: string, signal: AbortSignal) {
  const { success, stdout, stderr } = await new Deno.Command(command, { args, cwd, signal })
    .output();
  signal.throwIfAborted();
  if (success) return undefined;
  const output = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)).join("");
  return removeUrlCredentials(output).trim();
}

/** Returns the first version number that `command` prints, or `undefined` if it cannot be run. */
export async function getToolVersion(command: string): Promise<string | undefined> {
  // BIND and old Java versions do not support "--version".
  const script = '"$0" --version 2>/dev/null || "$0" -version 2>&1';
  const { success, stdout } = await new Deno.Command("/bin/sh", { args: ["-c", script, command] })
    .output();
  const text = stripVTControlCharacters(new TextDecoder().decode(stdout));
  return success ? /\d+(?:\.\d+)*/.exec(text)?.[0] : undefined;
}

/** Compares numerically by component, so 3.9 is older than 3.10. */
export function isOlderVersion(version: string, other: string): boolean {
  // A numeric `localeCompare` would first spend 9 ms on loading its collation data.
  const pad = (text: string) => text.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  return pad(version) < pad(other);
}

/** A tool whose minimum version is newer than most Linux distributions package. */
export interface Toolchain {
  command: string;
  title: string;
  minVersion: string;
  website: string;
}

export const JAVA = { command: "java", title: "Java", minVersion: "25", website: "adoptium.net" };
export const MAVEN = {
  command: "mvn",
  title: "Maven",
  minVersion: "3.10",
  website: "maven.apache.org",
};
export const NODE = { command: "node", title: "Node", minVersion: "26", website: "nodejs.org" };

/** Returns an error message if `version` is absent or below `minVersion`. */
export function checkToolchainVersion(toolchain: Toolchain, version?: string): string | undefined {
  const { command, title, minVersion, website } = toolchain;
  if (version && !isOlderVersion(version, minVersion)) return undefined;
  const found = version ? `is ${version}` : "is missing or does not start";
  return `${title} ${minVersion} or later is needed, but "${command}" on the PATH ${found}. ` +
    `Install it from https://${website}, and put it first on the PATH.`;
}

export function assertToolchainVersion(toolchain: Toolchain, version?: string): void {
  const problem = checkToolchainVersion(toolchain, version);
  if (problem) throw new RunError("dependency-unavailable", problem);
}

/** Returns the version of `toolchain` on the PATH. Throws if it is missing or too old. */
export async function requireToolchain(toolchain: Toolchain): Promise<string> {
  const version = await getToolVersion(toolchain.command) ?? "";
  assertToolchainVersion(toolchain, version);
  return version;
}
