import { Buffer } from "node:buffer";
import type { Publication } from "../model/actions.ts";

/** The history has 32-bit revisions. */
const MAX_REVISION = 2 ** 31 - 1;
const decoder = new TextDecoder();

/** The spaces that bring the JSON of `content` to `size` bytes. */
export function createPadding(content: object, size: number): string {
  if (size === 0) return "";
  return " ".repeat(Math.max(0, size - Buffer.byteLength(JSON.stringify(content))));
}

/** JSON, padded with spaces to `size` bytes. */
export function formatPaddedJson(content: object, size: number): string {
  return JSON.stringify(content) + createPadding(content, size);
}

export function encodePaddedJson(content: object, size: number): Uint8Array {
  return Buffer.from(formatPaddedJson(content, size));
}

export function encodeConfigValue({ revision, value, bytes }: Publication): Uint8Array {
  return encodePaddedJson({ revision, value }, bytes);
}

/** Returns an empty object if `data` is not a JSON object. */
export function parseJsonObject(data: Uint8Array): Record<string, unknown> {
  try {
    return Object(JSON.parse(decoder.decode(data)));
  } catch {
    return {};
  }
}

/** Returns undefined for a payload that the run did not write. */
export function parseRevision(data: Uint8Array): number | undefined {
  const { revision } = parseJsonObject(data);
  return typeof revision === "number" && revision === (revision & MAX_REVISION)
    ? revision
    : undefined;
}
