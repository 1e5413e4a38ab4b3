import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { RunError } from "../common/errors.ts";
import { pollUntil } from "../common/time.ts";
import type { ServerDefinition, ServerProbe } from "../driver/registry_driver.ts";
import { AotCache } from "../process/aot_cache.ts";
import { readLogFrom, readLogTail, type RedactedLog } from "../process/log_file.ts";
import { type ProcessExit, SupervisedProcess, waitForExit } from "../process/supervised_process.ts";

const START_TIMEOUT_MS = 120_000;
const START_POLLING = { intervalMs: 50, timeoutMs: START_TIMEOUT_MS };
const STOP_TIMEOUT_MS = 10_000;
/** How long a probe of a server that does not serve may delay the next probe. */
export const MAX_PROBE_WAIT_MS = 200;

/** The fields of a `server-died` record that describe the exit. */
export interface ServerCrash {
  exit: string;
  killed: boolean;
  log: string[];
}

/** One registry server, across restarts. */
export interface Server {
  readonly name: string;
  readonly probe: ServerProbe;
  readonly running: boolean;
  /** Present while the server runs as a local process. */
  readonly pid?: number;
  /** The number of starts. */
  readonly incarnation: number;
  readonly paused: boolean;
  readonly resumeCount: number;
  /** The latest process runs from an AOT cache. */
  readonly usesAotCache?: boolean;
  /** Resolves once the server responds to a probe, whether or not it is serving. */
  start(signal: AbortSignal, options?: { wipe?: boolean }): Promise<void>;
  /** Resolves when the process has exited. A stop escalates to SIGKILL after a timeout. */
  terminate(mode: "stop" | "crash"): Promise<void>;
  setPaused(paused: boolean): Promise<void>;
}

/** One execution of a server's command. */
export interface ServerProcess {
  readonly alive: boolean;
  /** Absent if the process is not a child of the harness. CPU and memory are then not measured. */
  readonly pid?: number;
  readonly exited: Promise<ProcessExit>;
  signal(signal: Deno.Signal): void | Promise<void>;
}

/** Starts `command` so that it cannot outlive the harness. Appends its output to `logFile`. */
export type Launcher = (command: string[], logFile: string) => ServerProcess;

export const launchLocally: Launcher = (command, logFile) =>
  new SupervisedProcess(command, logFile);

export interface LocalServerOptions {
  launch?: Launcher;
  /** Set if `logFile` may hold secrets. Only this copy is then quoted or kept. */
  redactedLog?: RedactedLog;
  aotCache?: AotCache;
}

/** A server that Rollcall starts. */
export class LocalServer implements Server, AsyncDisposable {
  incarnation = 0;
  paused = false;
  resumeCount = 0;
  usesAotCache = false;
  #process?: ServerProcess;
  #formatProcess?: ServerProcess;
  #terminatingProcess?: ServerProcess;

  constructor(
    readonly name: string,
    readonly definition: ServerDefinition,
    readonly logFile: string,
    /** Called when the process exits without a call to `terminate`. */
    readonly onCrash: (crash: ServerCrash) => void,
    readonly options: LocalServerOptions = {},
  ) {}

  get probe(): ServerProbe {
    return this.definition.probe;
  }

  get running(): boolean {
    return this.#process?.alive ?? false;
  }

  get pid(): number | undefined {
    return this.#process?.alive ? this.#process.pid : undefined;
  }

  async start(signal: AbortSignal, { wipe = false } = {}): Promise<void> {
    if (wipe) await Deno.remove(this.definition.dataDirectory, { recursive: true });
    signal.throwIfAborted();
    for (const [path, text] of Object.entries(this.definition.files)) {
      Deno.mkdirSync(dirname(path), { recursive: true });
      Deno.writeTextFileSync(path, text);
    }
    const { formatCommand, dataDirectory } = this.definition;
    if (formatCommand && !existsSync(dataDirectory)) {
      await this.#formatStorage(formatCommand, signal);
    }
    this.incarnation++;
    this.paused = false;
    const { aotCache, redactedLog } = this.options;
    const cacheToUse = aotCache?.state === "built" ? aotCache : undefined;
    if (!await this.#launch(signal, cacheToUse)) await this.#launch(signal);
    if (this.incarnation > 1) return;
    const problem = this.definition.findStartupProblem?.(await Deno.readTextFile(this.logFile));
    if (!problem) return;
    const reason = `${this.name} is misconfigured. ${redactedLog?.redact(problem) ?? problem}`;
    throw new RunError("server-misconfigured", reason, this.name);
  }

  async #formatStorage(command: string[], signal: AbortSignal): Promise<void> {
    const { launch = launchLocally } = this.options;
    const process = this.#formatProcess = launch(command, this.logFile);
    await pollUntil(() => !process.alive, { ...START_POLLING, signal });
    signal.throwIfAborted();
    const exit = process.alive ? undefined : await process.exited;
    if (!exit?.success) throw this.#createStartError(exit);
  }

  /** Returns true once the server responds, or false if its JVM has rejected `aotCache`. */
  async #launch(signal: AbortSignal, aotCache?: AotCache): Promise<boolean> {
    signal.throwIfAborted();
    const { definition: { command }, options: { launch = launchLocally }, logFile } = this;
    const logOffset = statSync(logFile, { throwIfNoEntry: false })?.size ?? 0;
    const process = this.#process = launch(aotCache?.addToCommand(command) ?? command, logFile);
    this.usesAotCache = false;
    let hasResponded = false;
    const isCacheRejected = process.exited.then(({ description: exit, killed }) => {
      if (this.#terminatingProcess === process) return false;
      if (aotCache && !hasResponded && AotCache.isRejection(readLogFrom(logFile, logOffset))) {
        aotCache.discard();
        return true;
      }
      this.onCrash({ exit, killed, log: this.#readLogTail() });
      return false;
    });
    // A starting server may never respond on a connection that it accepted too early.
    let nextProbeAt = 0;
    const sendProbe = async () => {
      nextProbeAt = performance.now() + MAX_PROBE_WAIT_MS;
      if (await this.probe.getStatus().then(({ refusedBy }) => !refusedBy, () => false)) {
        hasResponded = true;
      }
      nextProbeAt = 0;
    };
    const hasRespondedOrExited = () => {
      if (hasResponded || !process.alive) return true;
      if (performance.now() >= nextProbeAt) sendProbe();
      return false;
    };
    const polling = { ...START_POLLING, signal };
    if (!await pollUntil(hasRespondedOrExited, polling)) throw this.#createStartError();
    if (process.alive) {
      this.usesAotCache = aotCache !== undefined;
      return true;
    }
    if (await isCacheRejected) return false;
    throw this.#createStartError(await process.exited);
  }

  #readLogTail(): string[] {
    const { redactedLog } = this.options;
    redactedLog?.update(this.logFile);
    return readLogTail(redactedLog?.path ?? this.logFile);
  }

  /** Without `exit`, the start timed out. */
  #createStartError(exit?: ProcessExit): RunError {
    const cause = exit?.description ?? `no response within ${START_TIMEOUT_MS / 1000} s`;
    const lines = [`${this.name} did not start (${cause}):`, ...this.#readLogTail()];
    return new RunError("server-start-failed", lines.join("\n"), this.name);
  }

  async terminate(mode: "stop" | "crash"): Promise<void> {
    const process = this.#terminatingProcess = this.#process;
    if (!process) return;
    process.signal(mode === "stop" ? "SIGTERM" : "SIGKILL");
    await waitForExit(process, STOP_TIMEOUT_MS);
  }

  async setPaused(paused: boolean): Promise<void> {
    this.paused = paused;
    if (!paused) this.resumeCount++;
    await this.#process?.signal(paused ? "SIGSTOP" : "SIGCONT");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#formatProcess?.signal("SIGKILL");
    await Promise.all([this.#formatProcess?.exited, this.terminate("crash")]);
    this.options.redactedLog?.update(this.logFile);
  }
}

/** A server of an existing cluster. It rejects faults, in case scenario validation missed one. */
export class ExistingServer implements Server {
  readonly running = true;
  readonly incarnation = 1;
  readonly paused = false;
  readonly resumeCount = 0;

  constructor(readonly name: string, readonly probe: ServerProbe) {}

  async start(): Promise<void> {}

  terminate(): never {
    throw new Error("a server of an existing cluster cannot be terminated");
  }

  setPaused(): never {
    throw new Error("a server of an existing cluster cannot be paused");
  }
}
