import type { CauseCode } from "../../common/causes.ts";
import { formatBytes, formatMs } from "../../common/format.ts";
import { LineTooLongError, readLineBatches } from "../../common/lines.ts";
import type { ProcessPlan } from "../../model/process_plan.ts";
import { readLogTail } from "../../process/log_file.ts";
import { SupervisedStdioProcess } from "../../process/supervised_process.ts";
import {
  type AdapterEvent,
  type AdapterMessage,
  type AdapterRequest,
  type AdapterResponse,
  type Hello,
  MAX_LINE_BYTES,
  parseMessage,
  PROTOCOL_VERSION,
} from "./protocol.ts";

const HANDSHAKE_TIMEOUT_MS = 60_000;
/** Shorter than a worker's shutdown timeout, so that the final ping can time out too. */
const PING_TIMEOUT_MS = 8000;
const OUTPUT_TAIL_LINES = 3;
const MAX_QUOTED_LENGTH = 300;
const encoder = new TextEncoder();

/** The connection to one process that hosts real clients. Enforces the adapter protocol. */
export class AdapterProcess {
  readonly #handshake = Promise.withResolvers<Hello>();
  /** Resolves at the handshake. Never settles if the process fails before it. */
  readonly hello = this.#handshake.promise;
  readonly #child: SupervisedStdioProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #pendingRequests = new Map<number, (response: AdapterResponse) => void>();
  /** By client number. Each returns a problem if the event is invalid. */
  readonly #listeners: ((event: AdapterEvent) => string | undefined)[] = [];
  readonly #lastLines: string[] = [];
  #lastId = 0;
  #state: "handshake" | "running" | "paused" | "ended" = "handshake";
  #responseTimer?: ReturnType<typeof setTimeout>;
  #ping?: PromiseWithResolvers<void>;

  constructor(
    readonly plan: ProcessPlan,
    readonly onFailure: (code: CauseCode, reason: string) => void,
  ) {
    this.#child = new SupervisedStdioProcess(plan.program, plan.logFile);
    this.#input = this.#child.input.getWriter();
    this.#startResponseTimer(HANDSHAKE_TIMEOUT_MS, "hello");
    const { registry, settings } = plan;
    this.#send({ type: "hello", protocol: PROTOCOL_VERSION, registry, settings });
    this.#readOutput();
  }

  /** The process group id, or `undefined` once the process has been killed. */
  get pid(): number | undefined {
    return this.#state === "ended" ? undefined : this.#child.pid;
  }

  /** Returns the number that identifies the new client in the protocol. */
  addClient(listener: (event: AdapterEvent) => string | undefined): number {
    return this.#listeners.push(listener);
  }

  sendRequest(request: AdapterRequest, onResponse: (response: AdapterResponse) => void): void {
    this.#pendingRequests.set(++this.#lastId, onResponse);
    this.#send({ ...request, id: this.#lastId });
  }

  /** Resolves when the process responds, is paused or is killed. */
  async ping(): Promise<void> {
    if (this.#state !== "running") return;
    if (!this.#ping) {
      this.#ping = Promise.withResolvers();
      this.#startResponseTimer(PING_TIMEOUT_MS, "a ping");
      this.sendRequest({ type: "ping" }, () => this.#cancelResponseTimer());
    }
    await this.#ping.promise;
  }

  setPaused(paused: boolean): void {
    if (this.#state === "ended") return;
    this.#state = paused ? "paused" : "running";
    this.#cancelResponseTimer();
    this.#child.signal(paused ? "SIGSTOP" : "SIGCONT");
  }

  kill(): void {
    this.#state = "ended";
    this.#cancelResponseTimer();
    this.#child.signal("SIGKILL");
  }

  /** Invalidates the run and kills the process. `problem` is displayed after the process's name. */
  invalidateRun(problem: string, code: CauseCode = "client-failed"): void {
    if (this.#state === "ended") return;
    this.onFailure(code, this.describeProblem(problem));
    this.kill();
  }

  /** Formats `problem` with the process's name, last output and log tail. */
  describeProblem(problem: string): string {
    const { name, title, logFile } = this.plan;
    const formatSection = (heading: string, lines: string[]) =>
      lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [];
    const output = [
      ...formatSection("Last output:", this.#lastLines),
      ...formatSection("Last log lines:", readLogTail(logFile)),
    ];
    return [
      `The real client ${name} (${title}) ${problem}`,
      ...output.length > 0 ? output : ["It wrote no output."],
    ].join("\n");
  }

  #send(message: object): void {
    // A failed write is ignored, because the process's exit is reported.
    this.#input.write(encoder.encode(JSON.stringify(message) + "\n")).catch(() => {});
  }

  #startResponseTimer(timeoutMs: number, requestName: string): void {
    const timeoutMessage = `did not respond to ${requestName} within ${formatMs(timeoutMs)}. ` +
      "Check that it flushes each line, and reads its input while it waits for the registry.";
    this.#responseTimer = setTimeout(() => this.invalidateRun(timeoutMessage), timeoutMs);
  }

  #cancelResponseTimer(): void {
    clearTimeout(this.#responseTimer);
    this.#ping?.resolve();
    this.#ping = undefined;
  }

  async #readOutput(): Promise<void> {
    try {
      const options = { maxLineLength: MAX_LINE_BYTES, includeUnterminated: true };
      for await (const lines of readLineBatches(this.#child.output, options)) {
        for (const line of lines) this.#handleLine(line);
      }
    } catch (error) {
      if (!(error instanceof LineTooLongError)) throw error;
      this.#appendToTail(error.line);
      const limit = formatBytes(MAX_LINE_BYTES);
      this.invalidateRun(`wrote invalid output: a line of more than ${limit}.`);
    }
    this.invalidateRun(`exited unexpectedly (${(await this.#child.exited).description}).`);
  }

  #appendToTail(line: string): void {
    this.#lastLines.push(line.slice(0, MAX_QUOTED_LENGTH));
    if (this.#lastLines.length > OUTPUT_TAIL_LINES) this.#lastLines.shift();
  }

  #handleLine(line: string): void {
    if (this.#state === "ended" || line.trim() === "") return;
    this.#appendToTail(line);
    const result = parseMessage(line);
    const problem = "problem" in result ? result.problem : this.#handleMessage(result.value);
    if (problem) this.invalidateRun(`wrote invalid output in its last line: ${problem}`);
  }

  /** Returns a problem if `message` violates the protocol. */
  #handleMessage(message: AdapterMessage): string | undefined {
    if ((message.type === "hello") !== (this.#state === "handshake")) {
      return "hello must be the first message, and come only once.";
    }
    if (message.type === "hello") {
      this.#state = "running";
      this.#cancelResponseTimer();
      return void this.#handshake.resolve(message);
    }
    if ("client" in message) {
      const listener = this.#listeners[message.client - 1];
      return listener ? listener(message) : `there is no client ${message.client}.`;
    }
    const onResponse = this.#pendingRequests.get(message.id);
    if (!onResponse) return `no pending request has the id ${message.id}.`;
    this.#pendingRequests.delete(message.id);
    onResponse(message);
  }
}
