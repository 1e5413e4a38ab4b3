import { existsSync } from "node:fs";

const TAIL_LINE_COUNT = 8;
const TAIL_BYTES = 64 * 1024;

/** Returns the last lines of `logFile`, without stack frames, which would displace the cause. */
export function readLogTail(logFile: string): string[] {
  if (!existsSync(logFile)) return [];
  using file = Deno.openSync(logFile);
  const tail = new Uint8Array(Math.min(TAIL_BYTES, file.statSync().size));
  file.seekSync(-tail.length, Deno.SeekMode.End);
  file.readSync(tail);
  return new TextDecoder().decode(tail).split("\n").filter((line) => /^\S/.test(line))
    .slice(-TAIL_LINE_COUNT).map((line) => line.slice(0, 300));
}

/** Returns the text of `logFile` from the byte `offset` on. */
export function readLogFrom(logFile: string, offset: number): string {
  if (!existsSync(logFile)) return "";
  return new TextDecoder().decode(Deno.readFileSync(logFile).subarray(offset));
}

/** A shorter component of a secret would match too much of a log. */
const MIN_COMPONENT_LENGTH = 6;
const SEPARATORS = /[\s,;:="'@]+/;
/** In a JAAS configuration or a list of options. */
const PASSWORD_OPTION = /(?:password|secret)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s,;]+))/gi;

/** The forms in which a server may print `secret`, or the parts that it parses from it. */
function listPrintedForms(secret: string): string[] {
  return [
    secret,
    secret.replace(/\s/g, ""),
    ...secret.split("\n").map((line) => line.trim()),
    ...secret.split(SEPARATORS).filter(({ length }) => length >= MIN_COMPONENT_LENGTH),
    ...secret.matchAll(PASSWORD_OPTION).map((match) => match[1] ?? match[2] ?? match[3]),
  ].filter((form) => form !== "").flatMap((form) => [form, JSON.stringify(form).slice(1, -1)]);
}

/** A copy of a server's log without secrets. The server itself writes outside the run directory. */
export class RedactedLog {
  readonly #pattern: RegExp;

  constructor(readonly path: string, secrets: string[]) {
    const forms = secrets.flatMap(listPrintedForms).sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(forms.map(RegExp.escape).join("|") || "(?!)", "gi");
  }

  redact(text: string): string {
    return text.replace(this.#pattern, "[hidden]");
  }

  /** Replaces the copy with the current content of `sourcePath`. */
  update(sourcePath: string): void {
    try {
      const text = Deno.readTextFileSync(sourcePath);
      Deno.writeTextFileSync(this.path, this.redact(text));
    } catch {
      // The server never started, or the disk is full. Neither may prevent clean-up.
    }
  }
}
