import { readLineBatches } from "../common/lines.ts";
import { buildDenoCommand, DEFAULT_PERMISSIONS } from "../process/deno.ts";
import { toProcessExit } from "../process/supervised_process.ts";

/** A small young generation fits in the CPU cache, and an idle-time GC would only add lag. */
const V8_FLAGS = ["--max-semi-space-size=4", "--no-memory-reducer"];
/**
 * By default a heap grows to four times its live size between collections. This flag would
 * invalidate the code cache that all Rollcall processes share, so small workers do without it.
 */
const LARGE_WORKER_V8_FLAGS = [...V8_FLAGS, "--heap-growing-percent=20"];
const LARGE_WORKER_CLIENT_COUNT = 5000;
const encoder = new TextEncoder();

/** Carries JSON lines to and from a local or remote worker. */
export interface WorkerTransport {
  /** Never throws. The end of `lines` shows that the worker has exited. */
  send(line: string): void;
  lines: AsyncIterable<string>;
  /** Call after `lines` has ended. The result is displayed after the worker's name. */
  describeExit(): Promise<string>;
  /** Terminates the worker, which ends `lines`. */
  end(): void;
}

export async function* iterateLines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  for await (const lines of readLineBatches(chunks)) yield* lines;
}

export function createLineSender(writer: WritableStreamDefaultWriter<Uint8Array>) {
  return (line: string) => void writer.write(encoder.encode(line + "\n")).catch(() => {});
}

/** With `realClients`, the worker reads their sockets in /proc, which requires all permissions. */
export function spawnWorker({ realClients = false, clientCount = 0 } = {}): WorkerTransport {
  const permissions = realClients ? ["--allow-all"] : DEFAULT_PERMISSIONS;
  const moduleUrl = import.meta.resolve("./worker.ts");
  const [deno, ...args] = clientCount < LARGE_WORKER_CLIENT_COUNT
    ? buildDenoCommand(moduleUrl, V8_FLAGS, permissions)
    : buildDenoCommand(moduleUrl, LARGE_WORKER_V8_FLAGS, [...permissions, "--no-code-cache"]);
  const child = new Deno.Command(deno, {
    args,
    env: { NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1" },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    // Ctrl-C must reach only the harness, which then shuts its workers down in order.
    detached: true,
  }).spawn();
  const input = child.stdin.getWriter();
  const stderrText = new Response(child.stderr).text();
  let alive = true;
  const exit = child.status.finally(() => alive = false);
  return {
    send: createLineSender(input),
    lines: iterateLines(child.stdout),
    async describeExit() {
      const [status, output] = await Promise.all([exit, stderrText]);
      await input.abort().catch(() => {});
      const { description } = toProcessExit(status);
      return `exited unexpectedly (${description}). ${output.slice(0, 2000)}`.trim();
    },
    end: () => void (alive && child.kill("SIGKILL")),
  };
}
