import { z } from "zod";
import { InputError } from "../common/errors.ts";
import { formatBytes, formatCount } from "../common/format.ts";
import { LineTooLongError, NEWLINE, readLineBlocks } from "../common/lines.ts";
import { type Block, BlockBuilder } from "./block.ts";
import { FORMAT_VERSION, type HistoryRecord, MAX_TIME_MS, recordSchemas } from "./records.ts";
import { HistoryDamageError, readGzipChunks } from "./unzip.ts";
import { ViewScanner } from "./view_scanner.ts";

const [QUOTE, BACKSLASH, COMMA, OPEN_BRACKET, OPEN_BRACE] = new TextEncoder().encode('"\\,[{');

/**
 * Bounds the time and memory of `JSON.parse`. At the scenario limits, `run` has about 3 million
 * (an object of 2 keys for each of 1,000 groups in 1,000 steps), and `unreachable`, `subscribe`
 * and `act` at most 2.4 million (2 lists, with an entry for each of 1.2 million starts).
 */
const MAX_LINE_VALUES = 3_500_000;

/** Counts the commas and the opening brackets and braces outside strings, without parsing. */
export function hasTooManyValues(json: Uint8Array): boolean {
  if (json.length <= MAX_LINE_VALUES) return false;
  let valueCount = 0;
  let isInString = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) isInString = !isInString;
    else if (isInString) index += byte === BACKSLASH ? 1 : 0;
    else if (byte === COMMA || byte === OPEN_BRACKET || byte === OPEN_BRACE) {
      if (++valueCount > MAX_LINE_VALUES) return true;
    }
  }
  return false;
}

/** The uncompressed size of a block. */
const BLOCK_BYTES = 1024 * 1024;

/** Four times the size of a record that lists the maximum number of subscriptions. */
export const MAX_LINE_BYTES = 64 * 1024 * 1024;
/** The limit on consecutive blank lines. Rollcall writes none. */
const MAX_BLANK_CHARACTERS = 1000;

/** Above this line length, Zod's issues for a list's elements could take gigabytes. */
const LONG_LINE_LENGTH = 64 * 1024;
/** The option that `z.validate` uses to stop a list at its first invalid element. */
const FIRST_ISSUE_ONLY = { reportInput: false, abortEarly: true };

const decoder = new TextDecoder();
/** Compiling a schema takes as long as it saves on about this many records. */
const COMPILE_AFTER_USES = 1000;
const schemas = new Map(
  recordSchemas.map((schema) => [schema.shape.type.value as unknown, { schema, useCount: 0 }]),
);

function getSchema(type: string): (typeof recordSchemas)[number] | undefined {
  const entry = schemas.get(type);
  if (entry && ++entry.useCount === COMPILE_AFTER_USES) entry.schema = z.compile(entry.schema);
  return entry?.schema;
}

export interface ParseRequest {
  path: string;
  /** Emit scannable `view` lines as deliveries instead of records. */
  deliveries: boolean;
}

/** Validates a history line by line and yields blocks. Returns false if it is truncated. */
export async function* parseBlocks(
  { path, deliveries }: ParseRequest,
): AsyncGenerator<Block, boolean> {
  const block = new BlockBuilder();
  let lineNumber = 0;
  let blankCharacters = 0;
  let latestTime = -Infinity;
  let pendingError: HistoryDamageError | undefined;
  const createError = (cause: string) => new HistoryDamageError(`${path}:${lineNumber}: ${cause}`);

  function parseLine(line: string): HistoryRecord | undefined {
    if (line.trim() === "") {
      if ((blankCharacters += line.length) <= MAX_BLANK_CHARACTERS) return;
      const limit = formatCount(MAX_BLANK_CHARACTERS);
      throw createError(`more than ${limit} characters of blank lines end here.`);
    }
    blankCharacters = 0;
    if (pendingError) throw pendingError;
    let value;
    try {
      value = JSON.parse(line);
    } catch {
      // This is an error only if another line follows: the last line may be truncated.
      pendingError = createError("this line is not JSON.");
      return;
    }
    if (typeof value?.type !== "string") {
      throw createError("this line is not a record: it has no type.");
    }
    const options = line.length > LONG_LINE_LENGTH ? FIRST_ISSUE_ONLY : undefined;
    const parsed = getSchema(value.type)?.safeParse(value, options);
    if (!parsed || parsed.success) return parsed?.data;
    const [issue] = parsed.error.issues;
    throw createError(`"${issue.path.join(".")}" in a ${value.type} record: ${issue.message}.`);
  }

  function advanceTime(t: number): void {
    if (t < latestTime) throw createError(`t decreases from ${latestTime} to ${t}.`);
    if (Math.abs(t) > MAX_TIME_MS) {
      throw createError(`t is ${t}, too far from 0 to be in milliseconds.`);
    }
    latestTime = t;
  }

  function readLines(bytes: Uint8Array): void {
    const scanner = new ViewScanner(bytes);
    while (scanner.offset < bytes.length) {
      lineNumber++;
      if (deliveries && !pendingError && scanner.scanLine()) {
        blankCharacters = 0;
        advanceTime(scanner.t);
        scanner.emitDeliveries(block.addDelivery);
        continue;
      }
      const start = scanner.offset;
      scanner.offset = bytes.indexOf(NEWLINE, start) + 1;
      const line = bytes.subarray(start, scanner.offset);
      if (hasTooManyValues(line)) {
        const limit = formatCount(MAX_LINE_VALUES);
        throw createError(`this line is not a record: it has more than ${limit} values.`);
      }
      const record = parseLine(decoder.decode(line));
      if (!record) continue;
      advanceTime(record.t);
      if (record.type === "run" && record.format > FORMAT_VERSION) {
        const problem = `format ${record.format} is newer than this release supports`;
        throw new InputError(`${path}:${lineNumber}: ${problem}. Upgrade Rollcall.`);
      }
      block.addRecord(record);
    }
  }

  let [isComplete, unsentBytes] = [false, 0];
  async function* readChunks() {
    isComplete = yield* readGzipChunks(path);
  }
  try {
    for await (const bytes of readLineBlocks(readChunks(), MAX_LINE_BYTES)) {
      // The `indexOf` and `subarray` of a `Buffer` are several times slower.
      readLines(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
      if ((unsentBytes += bytes.length) < BLOCK_BYTES) continue;
      unsentBytes = 0;
      yield block.takeBlock();
    }
  } catch (error) {
    // The records before the damage identify the run.
    yield block.takeBlock();
    if (!(error instanceof LineTooLongError)) throw error;
    lineNumber++;
    throw createError(`this line is longer than ${formatBytes(MAX_LINE_BYTES)}.`);
  }
  yield block.takeBlock();
  return isComplete && !pendingError;
}
