// The entry point of a worker process. It exchanges JSON lines on stdin and stdout, and exits when
// stdin closes, so it cannot outlive the harness.
import { setTimeout as sleep } from "node:timers/promises";
import type { ClientDriver } from "../client/client_driver.ts";
import { readLineBatches } from "../common/lines.ts";
import { Clock } from "../common/time.ts";
import { type Assignment, BATCH_INTERVAL_MS, type FromWorker, type ToWorker } from "./messages.ts";
import { ProxyHost } from "./proxy_host.ts";
import { WorkerContext } from "./worker_context.ts";
import { WorkerRuntime } from "./worker_runtime.ts";

const TICK_MS = 100;
const TICKS_PER_BATCH = BATCH_INTERVAL_MS / TICK_MS;
const TICKS_PER_LAG_RECORD = 10;

const clock = new Clock();
const encoder = new TextEncoder();
const output = Deno.stdout.writable.getWriter();
let runtime: WorkerRuntime;
let ticker: ReturnType<typeof setTimeout>;

function sendMessage(message: FromWorker): Promise<void> {
  return output.write(encoder.encode(JSON.stringify(message) + "\n"));
}

function sendBatch(): void {
  sendMessage({ type: "batch", ...runtime.takeBatch() });
}

function writeLagRecords(): void {
  for (const record of runtime.lagRecorder.takeRecords()) runtime.context.records.write(record);
}

/** Measures event loop lag. A stall gives one sample for each tick that it spans. */
function tick(tickIndex: number): void {
  const { begun, assignment } = runtime.context;
  const now = clock.now();
  let next = tickIndex;
  do {
    if (begun) runtime.lagRecorder.addSample(assignment.name, now - next * TICK_MS);
  } while (++next * TICK_MS <= now);
  const crossesPeriod = (period: number) =>
    Math.floor(next / period) > Math.floor(tickIndex / period);
  if (crossesPeriod(TICKS_PER_LAG_RECORD)) writeLagRecords();
  if (crossesPeriod(TICKS_PER_BATCH)) sendBatch();
  ticker = setTimeout(() => tick(next), Math.ceil(next * TICK_MS - clock.now()));
}

async function createRuntime(assignment: Assignment): Promise<WorkerRuntime> {
  const driver: ClientDriver = (await import(assignment.clientModule)).default;
  const context = new WorkerContext(assignment, clock, (code, reason) => {
    sendMessage({ type: "invalidate", code, reason });
  });
  // Imported lazily, because its libraries would slow the start of every worker.
  const clientRuntime = assignment.processes.length > 0
    ? new (await import("./real/adapter_runtime.ts")).AdapterRuntime(context, driver)
    : { startClient: driver.createClientFactory(context.driverContext) };
  const proxyHost = new ProxyHost(context.environment.network);
  await proxyHost.startProxies(assignment.routes, driver);
  return new WorkerRuntime(context, clientRuntime, proxyHost);
}

async function handleMessage(message: ToWorker): Promise<void> {
  switch (message.type) {
    case "assign": {
      const { assignment, wallClockAtZero } = message;
      clock.adjust(performance.timeOrigin + performance.now() - wallClockAtZero - clock.now());
      runtime = await createRuntime(assignment);
      // Not awaited, so that the end of stdin is detected even while a handshake hangs.
      return void Promise.resolve(runtime.clientRuntime.launchProcesses?.() ?? [])
        .then((handshakes) => sendMessage({ type: "assigned", handshakes }));
    }
    case "get-time":
      return sendMessage({ type: "time", t: clock.now() });
    case "adjust-clock":
      return clock.adjust(message.byMs);
    case "warm-up":
      tick(Math.floor(clock.now() / TICK_MS));
      return runtime.warmUp(message.horizonMs, () => queueMicrotask(sendBatch));
    case "get-batch":
      return sendBatch();
    case "begin":
      return void runtime.play(message.t);
    case "network":
      return runtime.proxyHost.enqueueChange(message.change);
    case "server-step":
      return runtime.sessionAudit.noteServerStep(message.starts);
    case "server-order":
      return runtime.context.setServerOrder(message.servers);
    case "finish": {
      clearTimeout(ticker);
      writeLagRecords();
      await Promise.race([runtime.shutDown(), sleep(message.shutdownTimeoutMs)]);
      runtime.clientRuntime.killProcesses?.();
      const stepCounters = [...runtime.stepCounters];
      return sendMessage({ type: "finished", stepCounters, ...runtime.takeBatch() });
    }
  }
}

for await (const lines of readLineBatches(Deno.stdin.readable)) {
  for (const line of lines) await handleMessage(JSON.parse(line));
}
Deno.exit();
