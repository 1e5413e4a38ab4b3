// The messages between a worker and an adapter process: see docs/reference/adapter-protocol.md.
import { z } from "zod";
import type { ProviderState } from "../../model/actions.ts";
import { formatProblem, validateInput } from "../../validation/problem.ts";

export const PROTOCOL_VERSION = 1;
export const MAX_LINE_BYTES = 16 * 1024 ** 2;
const MAX_HORIZON_MS = 7 * 24 * 3600 * 1000;

export type ClientRequest =
  | { type: "start"; address: string; servers: string[] }
  | { type: "register" | "update"; service: string; address: string } & ProviderState
  | { type: "subscribe"; service: string }
  | { type: "deregister" | "stop" };

export type AdapterRequest = { type: "ping" } | ClientRequest & { client: number };

const messageSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("hello"),
    protocol: z.literal(PROTOCOL_VERSION),
    name: z.string().max(200).optional(),
    horizonMs: z.number().min(1).max(MAX_HORIZON_MS),
    tellsSessionLoss: z.boolean().default(false),
  }),
  z.object({ type: z.literal("ok"), id: z.int(), place: z.string().nullish() }),
  z.object({ type: z.literal("failed"), id: z.int(), reason: z.string() }),
  z.object({
    type: z.literal("view"),
    client: z.int(),
    service: z.string(),
    instances: z.array(z.object({ address: z.string(), revision: z.int32().min(0) })),
  }),
  z.object({ type: z.literal("session-lost"), client: z.int() }),
]);

export type AdapterMessage = z.output<typeof messageSchema>;
export type Hello = Extract<AdapterMessage, { type: "hello" }>;
export type AdapterResponse = Extract<AdapterMessage, { id: number }>;
export type AdapterEvent = Extract<AdapterMessage, { client: number }>;

export function parseMessage(line: string): { value: AdapterMessage } | { problem: string } {
  let json: unknown;
  try {
    json = JSON.parse(line);
  } catch {
    return { problem: "it is not JSON. Write logs to standard error." };
  }
  const { value, problems } = validateInput(messageSchema, json);
  if (value) return { value };
  const [first] = problems;
  return { problem: first.path.length > 0 ? formatProblem(first) : "it is not an object." };
}
