import process from "node:process";
import { RunError } from "../common/errors.ts";

export const EXIT_CODES = {
  pass: 0,
  fail: 1,
  badInput: 2,
  invalid: 3,
  SIGHUP: 129,
  SIGINT: 130,
  SIGTERM: 143,
} as const;

/** `nohup` makes a process ignore SIGHUP, and a child inherits that. */
function isSighupIgnored(): boolean {
  return new Deno.Command("/bin/sh", { args: ["-c", "kill -HUP $$"] }).outputSync().success;
}

/** Turns SIGINT, SIGTERM and SIGHUP into an abort, so that a run can clean up and report. */
export class InterruptHandler implements Disposable {
  exitCode?: number;
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  // Read first: a listener for any signal makes Deno replace the disposition of SIGHUP.
  readonly #ignoresSighup = isSighupIgnored();
  readonly #listeners = (["SIGHUP", "SIGINT", "SIGTERM"] as const).map((name) => {
    const listener = () => {
      if (name === "SIGHUP" && this.#ignoresSighup) return;
      this.exitCode ??= EXIT_CODES[name];
      this.#controller.abort(new RunError("interrupted", `The run was interrupted (${name}).`));
    };
    // `signal-exit` kills the process unless it finds another listener on `process`.
    process.on(name, listener);
    return { name, listener };
  });

  [Symbol.dispose](): void {
    for (const { name, listener } of this.#listeners) process.off(name, listener);
  }
}
