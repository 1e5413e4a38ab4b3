import { addAbortListener } from "node:events";
import { createTemporaryDirectory } from "../common/directories.ts";

// Each supervisor is a shell script that reads from a pipe whose only writer is the harness. If the
// harness is killed, the script reads EOF instead of a line, and performs the clean-up.

const RUN_SUPERVISED = `
log=$1; shift
exec 3<&0 </dev/null >>"$log" 2>&1
(read -r _ <&3 || kill -KILL $$) &
exec "$@" 3<&-`;

const REMOVE_IF_ORPHANED = 'read -r _ || { sleep 1; rm -rf "$1"; }';

const KILL_GROUP_IF_ORPHANED = 'read -r _ || kill -s KILL -- "-$1"';

const RUN_WITH_LOG = 'log=$1; shift; exec 2>>"$log"; exec "$@"';

export interface ProcessExit {
  /** For display: the signal's name, or the exit code. */
  description: string;
  success: boolean;
  /** The process was terminated by SIGKILL. */
  killed: boolean;
}

/** 128 + 9, as shells and container engines report a SIGKILL. */
const SIGKILL_EXIT_CODE = 137;

export function toProcessExit({ code, signal }: Omit<Deno.CommandStatus, "success">): ProcessExit {
  const killed = signal === "SIGKILL" || code === SIGKILL_EXIT_CODE;
  return { description: signal ?? `exit code ${code}`, success: !signal && code === 0, killed };
}

function spawnShell(script: string, args: string[]) {
  const child = new Deno.Command("/bin/sh", {
    args: ["-c", script, "rollcall", ...args],
    stdin: "piped",
    stdout: "null",
    stderr: "null",
    // Ctrl-C must reach only the harness.
    detached: true,
  }).spawn();
  const release = async () => {
    const writer = child.stdin.getWriter();
    // The write fails if the shell has already exited, which is harmless.
    await writer.write(Uint8Array.of(10)).then(() => writer.close()).catch(() => {});
  };
  return { child, release };
}

/** A process that cannot outlive the harness. Its stdout and stderr are appended to `logFile`. */
export class SupervisedProcess {
  readonly exited: Promise<ProcessExit>;
  readonly #child: Deno.ChildProcess;
  alive = true;

  constructor(command: string[], logFile: string) {
    const { child, release } = spawnShell(RUN_SUPERVISED, [logFile, ...command]);
    this.#child = child;
    this.exited = child.status.then(async (status) => {
      this.alive = false;
      await release();
      return toProcessExit(status);
    });
  }

  get pid(): number {
    return this.#child.pid;
  }

  signal(signal: Deno.Signal): void {
    if (this.alive) this.#child.kill(signal);
  }
}

/** Resolves when `process` has exited. Sends SIGKILL after `timeoutMs`, or if `signal` aborts. */
export async function waitForExit(
  process: Pick<SupervisedProcess, "exited" | "signal">,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<ProcessExit> {
  const kill = () => process.signal("SIGKILL");
  using _abortListener = signal && addAbortListener(signal, kill);
  const timer = setTimeout(kill, timeoutMs);
  return await process.exited.finally(() => clearTimeout(timer));
}

export interface Program {
  command: string[];
  directory?: string;
  env?: Record<string, string>;
}

/**
 * A process with piped stdin and stdout, whose stderr is appended to `logFile`. Signals go to its
 * whole process group, which cannot outlive the harness.
 */
export class SupervisedStdioProcess {
  readonly pid: number;
  readonly input: WritableStream<Uint8Array>;
  readonly output: ReadableStream<Uint8Array>;
  readonly exited: Promise<ProcessExit>;
  #alive = true;

  constructor({ command, directory, env }: Program, logFile: string) {
    const child = new Deno.Command("/bin/sh", {
      args: ["-c", RUN_WITH_LOG, "rollcall", logFile, ...command],
      cwd: directory,
      env,
      stdin: "piped",
      stdout: "piped",
      stderr: "null",
      // Makes the child a process group leader.
      detached: true,
    }).spawn();
    const supervisor = spawnShell(KILL_GROUP_IF_ORPHANED, [String(child.pid)]);
    this.pid = child.pid;
    this.input = child.stdin;
    this.output = child.stdout;
    this.exited = child.status.then(async (status) => {
      this.signal("SIGKILL");
      this.#alive = false;
      await supervisor.release();
      return toProcessExit(status);
    });
  }

  signal(signal: Deno.Signal): void {
    try {
      if (this.#alive) Deno.kill(-this.pid, signal);
    } catch {
      // Every process of the group has already exited.
    }
  }
}

/** Creates a temporary directory that is removed on disposal, or when the harness is killed. */
export function createTempDirectory(): AsyncDisposable & { path: string } {
  const path = createTemporaryDirectory();
  const { child, release } = spawnShell(REMOVE_IF_ORPHANED, [path]);
  return {
    path,
    async [Symbol.asyncDispose]() {
      await Deno.remove(path, { recursive: true });
      await release();
      await child.status;
    },
  };
}
