import { ok } from "node:assert/strict";
import { join } from "node:path";
import { resolveModules } from "../../src/process/npm.ts";
import { NODE_CLIENT } from "../../src/registries/zookeeper/adapters.ts";
import { CliProcess, MAX_LAG, ROOT } from "./cli.ts";

/** Returns the first code block of docs/`page` that contains `prefix`, from that line on. */
export function readCodeBlock(page, prefix) {
  const text = Deno.readTextFileSync(join(ROOT, "docs", page));
  const start = text.indexOf(prefix);
  ok(start >= 0, `docs/${page} does not contain "${prefix}"`);
  return text.slice(text.lastIndexOf("\n", start) + 1, text.indexOf("```", start));
}

/**
 * Starts Rollcall with the docs' example adapter and `scenario` in a subdirectory of the working
 * directory. Each of `edits` is a substring of the adapter's source and its replacement.
 */
export async function startWithExampleAdapter(scenario, edits = [], args = undefined) {
  const context = { signal: new AbortController().signal, reportProgress() {} };
  const env = { NODE_PATH: await resolveModules(NODE_CLIENT, context) };
  let source = readCodeBlock("reference/adapter-protocol.md", "// client.cjs");
  for (const [original, replacement] of edits) {
    ok(source.includes(original), original);
    source = source.replace(original, replacement);
  }
  const run = new CliProcess();
  const project = join(run.workingDirectory, "project");
  Deno.mkdirSync(project);
  Deno.writeTextFileSync(join(project, "client.cjs"), source);
  const text = typeof scenario === "string"
    ? scenario
    : JSON.stringify({ maxLag: MAX_LAG, ...scenario });
  Deno.writeTextFileSync(join(project, "test.yaml"), text);
  const [command, ...rest] = args ?? ["scenario", "project/test.yaml"];
  return run.startWhenAdmitted([command, "--out", run.outputDirectory, ...rest], env);
}
