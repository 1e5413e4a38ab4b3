import { equal, fail } from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { stringify } from "yaml";
import { pollUntil } from "../../src/common/time.ts";
import { readHistory } from "../../src/history/reader.ts";
import { waitForAdmission } from "../runner/admission.ts";
import { acquireTestLock } from "./test_lock.ts";

export const ROOT = join(import.meta.dirname, "../..");
export const CLI_MAIN = join(ROOT, "src/cli/main.ts");
export const CLI_COMMAND = [Deno.execPath(), "run", "-A", CLI_MAIN];

/** For `bin/rollcall`, which runs the first `deno` on the PATH. Reordered only if that differs. */
export const PATH_WITH_CURRENT_DENO = (() => {
  const directories = Deno.env.get("PATH").split(delimiter);
  const found = directories.map((directory) => join(directory, "deno")).find(existsSync);
  const isCurrent = found && Deno.realPathSync(found) === Deno.realPathSync(Deno.execPath());
  return [...isCurrent ? [] : [dirname(Deno.execPath())], ...directories].join(delimiter);
})();

/** A scenario that starts and converges quickly, as a base for other scenarios. */
export const SMALL_SCENARIO = {
  registry: { type: "zookeeper", servers: 1 },
  services: 2,
  client: { sessionTimeout: "2s" },
  providers: { app: { count: 10 } },
  consumers: { web: { count: 4 } },
};

/** Tests share the host, so only those of the storms and of `maxLag` itself keep its default. */
export const MAX_LAG = "10s";

export async function waitUntil(description, condition, { intervalMs = 50 } = {}) {
  const timeoutMs = 180_000;
  if (!await pollUntil(condition, { intervalMs, timeoutMs })) {
    throw new Error(`Timed out after ${timeoutMs} ms waiting until ${description}.`);
  }
}

/** One CLI process. It has its own TMPDIR, so a test can detect leaked files and processes. */
export class CliProcess {
  lock = acquireTestLock();
  /** Resolves when `child` exists. */
  started;
  child;
  exited;
  status;
  stdout = "";
  stderr = "";
  workingDirectory = Deno.makeTempDirSync();
  tempDirectory = join(this.workingDirectory, "tmp");
  outputDirectory = join(this.workingDirectory, "run");

  constructor(readonly program = CLI_COMMAND) {}

  /** `scenario` is a scenario's name or path, or an object to write to a scenario file. */
  static startScenario(scenario, args = [], env = {}) {
    const command = new CliProcess();
    return command.startWhenAdmitted([...command.prepareScenario(scenario), ...args], env);
  }

  /** Writes `scenario` to a file if it is an object, and returns the arguments that run it. */
  prepareScenario(scenario) {
    if (typeof scenario === "string") return ["scenario", scenario, "--out", this.outputDirectory];
    const file = join(this.workingDirectory, "test.yaml");
    Deno.writeTextFileSync(file, stringify({ maxLag: MAX_LAG, ...scenario }));
    return this.prepareScenario(file);
  }

  /** For a command that starts servers or clients: it starts when the host has spare CPU. */
  startWhenAdmitted(args, env = {}) {
    this.started = waitForAdmission().then(() => void this.start(args, env));
    this.exited = this.started.then(() => this.exited);
    return this;
  }

  start(args, env = {}) {
    Deno.mkdirSync(this.tempDirectory);
    this.child = new Deno.Command(this.program[0], {
      args: [...this.program.slice(1), ...args],
      env: { NO_COLOR: "1", TMPDIR: this.tempDirectory, PATH: PATH_WITH_CURRENT_DENO, ...env },
      cwd: this.workingDirectory,
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    const captureStream = async (stream) => {
      for await (const text of this.child[stream].pipeThrough(new TextDecoderStream())) {
        this[stream] += text;
      }
    };
    this.exited = Promise.all([this.child.status, captureStream("stdout"), captureStream("stderr")])
      .then(([status]) => this.status = status);
    return this;
  }

  /** Waits until the progress output on standard error contains `phase`. */
  async waitForPhase(phase) {
    await this.started;
    const progressText = phase.replace("playing", "running the timeline,");
    await waitUntil(
      `the run reaches ${phase}`,
      () => this.status !== undefined || this.stderr.includes(progressText),
    ).catch((error) => fail(`${error.message}\n${this.stdout}${this.stderr}`));
    equal(this.status, undefined, `exited before ${phase}:\n${this.stdout}${this.stderr}`);
  }

  /** Asserts the exit code. Resolves with the report, if the output directory is a single run's. */
  async waitForExit(expectedCode) {
    await this.exited;
    equal(
      this.status.code,
      expectedCode,
      `exit ${this.status.code}:\n${this.stdout}${this.stderr}`,
    );
    return existsSync(join(this.outputDirectory, "report.json")) ? this.readReport() : undefined;
  }

  readReport(variant = "") {
    return JSON.parse(Deno.readTextFileSync(join(this.outputDirectory, variant, "report.json")));
  }

  async readHistory(type) {
    const records = [];
    await readHistory(
      join(this.outputDirectory, "history.jsonl.gz"),
      (record) => records.push(record),
    );
    return records.filter((record) => type === undefined || record.type === type);
  }

  /** The processes whose command line contains `tempDirectory`: servers and their supervisors. */
  get supervisedProcesses() {
    return listProcesses().filter(({ command }) => command.includes(this.tempDirectory));
  }

  get servers() {
    return this.supervisedProcesses.filter(({ command }) => command.startsWith("java"));
  }

  get workers() {
    return listProcesses().filter(({ parent, command }) =>
      parent === this.child.pid && command.includes("worker.ts")
    );
  }

  async [Symbol.asyncDispose]() {
    using _lock = this.lock;
    await this.started;
    if (!this.status) this.child.kill("SIGTERM");
    await this.exited;
    await Deno.remove(this.workingDirectory, { recursive: true });
  }
}

/** Deno's module cache, for a process whose XDG_CACHE_HOME is changed. */
export function getDenoDirectory() {
  const { stdout } = new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync();
  return JSON.parse(new TextDecoder().decode(stdout)).denoDir;
}

export function listProcesses() {
  const args = ["-ww", "-A", "-o", "pid=,ppid=,args="];
  const { stdout } = new Deno.Command("ps", { args }).outputSync();
  return [...new TextDecoder().decode(stdout).matchAll(/^ *(\d+) +(\d+) (.*)$/gm)]
    .map(([, pid, parent, command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}
