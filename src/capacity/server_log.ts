import { readLineBatches } from "../common/lines.ts";

const MB = 1024 ** 2;
const GC_LINE_PATTERN = /\[gc *\] GC\(\d+\) Pause (Young|Full).* \d+M->(\d+)M\(/;

/** `scanLog` keeps the first match of each. */
const ERROR_PATTERNS = {
  outOfHeap:
    /OutOfMemoryError: (?:Java heap space|GC overhead limit exceeded)|JavaScript (?:heap )?out of memory/,
  rejectedPacket: /Len error.*/,
  hostLimit:
    /Too many open files|unable to create (?:new )?native thread|insufficient memory for the Java Runtime|No space left on device/,
};

/** The resource errors and garbage collections in a server's log. */
export type ServerLog = { [Key in keyof typeof ERROR_PATTERNS]?: string } & {
  server: string;
  /** The peak heap in use after a collection. */
  heapAfterGcBytes?: number;
  /** The heap in use after each collection, and whether it was a full GC. */
  collections: { usedBytes: number; isFull: boolean }[];
};

export async function scanLog(server: string, text: AsyncIterable<Uint8Array>): Promise<ServerLog> {
  const log: ServerLog = { server, collections: [] };
  const keys = Object.keys(ERROR_PATTERNS) as (keyof typeof ERROR_PATTERNS)[];
  for await (const lines of readLineBatches(text, { includeUnterminated: true })) {
    for (const line of lines) {
      for (const key of keys) log[key] ??= ERROR_PATTERNS[key].exec(line)?.[0].slice(0, 300);
      const [, kind, usedMb] = GC_LINE_PATTERN.exec(line) ?? [];
      if (!kind) continue;
      const usedBytes = Number(usedMb) * MB;
      log.heapAfterGcBytes = Math.max(log.heapAfterGcBytes ?? 0, usedBytes);
      log.collections.push({ usedBytes, isFull: kind === "Full" });
    }
  }
  return log;
}
