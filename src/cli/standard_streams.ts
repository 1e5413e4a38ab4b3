import { format } from "node:util";
import { getErrorMessage } from "../common/errors.ts";

let stdoutError: string | undefined;

function writeAll(stream: Pick<typeof Deno.stdout, "writeSync">, text: string): void {
  let bytes = new TextEncoder().encode(text);
  while (bytes.length > 0) bytes = bytes.subarray(stream.writeSync(bytes));
}

/** Never throws. After the first failure it discards `text`; see `getStdoutError`. */
export function writeStdout(text: string): void {
  try {
    if (stdoutError === undefined) writeAll(Deno.stdout, text);
  } catch (error) {
    stdoutError = getErrorMessage(error);
  }
}

export function writeStderr(text: string): void {
  try {
    writeAll(Deno.stderr, text);
  } catch {
    // There is no stream left on which to report it.
  }
}

/** The message of the first failed write to standard output. */
export function getStdoutError(): string | undefined {
  return stdoutError;
}

/** A full disk, a closed pipe or a closed terminal must not prevent clean-up and reports. */
export function redirectConsole(): void {
  console.log = (...values) => writeStdout(`${format(...values)}\n`);
  console.error = (...values) => writeStderr(`${format(...values)}\n`);
}
