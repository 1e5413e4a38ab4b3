import { createHash } from "node:crypto";
import { InputError } from "../common/errors.ts";
import { VERSION } from "../common/version.ts";
import type { RerunOptions } from "../history/rerun_options.ts";
import { type Endpoint, formatEndpoint, isLoopback } from "../network/socket.ts";
import type { Plan } from "../scenario/load.ts";

export const TOKEN_VARIABLE = "ROLLCALL_SHARD_TOKEN";
const MIN_TOKEN_LENGTH = 16;

/** Identifies this process among the shards that share a run's clients. */
export interface Sharding {
  /** From 1. Shard 1 orchestrates the run, and the others only run workers. */
  index: number;
  count: number;
  /** The address on which shard 1 listens. */
  meet: Endpoint;
  /** How long a shard waits for the others to connect. */
  timeoutMs: number;
}

/** The first line on each connection from an agent. */
export interface AgentHello {
  shard: number;
  shards: number;
  workers: number;
  /** A random id, to detect two processes that were given the same shard index. */
  process: string;
  fingerprint: string;
}

export function getShardToken(): string {
  const token = Deno.env.get(TOKEN_VARIABLE) ?? "";
  if (token.length >= MIN_TOKEN_LENGTH) return token;
  throw new InputError(
    `Shards authenticate with a shared secret. Set ${TOKEN_VARIABLE} to the same ` +
      `${MIN_TOKEN_LENGTH} or more characters on every shard, e.g. from "openssl rand -hex 16".`,
  );
}

/** Equal only for the same load. Paths are excluded, because they differ between machines. */
export function computeFingerprint({ scenario, schedule }: Plan): string {
  const { registry, groups, seed } = scenario;
  const load = [VERSION, registry.type, registry.connect, seed, groups, schedule];
  return createHash("sha256").update(JSON.stringify(load)).digest("hex");
}

export function requireShardable({ scenario }: Plan, coordinatorHost: string): void {
  const { registry, serverDescriptors } = scenario;
  if (!registry.connect) {
    throw new InputError(
      "Shards need an existing cluster, since servers that Rollcall starts listen on " +
        "loopback only. Set registry.connect.",
    );
  }
  const localServer = serverDescriptors.at(registry.connect.length);
  if (localServer && !isLoopback(coordinatorHost)) {
    throw new InputError(
      `Shards cannot spread this run over machines: Rollcall starts its ${localServer.tier}, ` +
        "which listen on loopback only.",
    );
  }
}

export function extractRerunOptions(
  { runner, sharding }: { runner?: string; sharding?: Sharding },
): RerunOptions {
  return {
    ...runner && { runner },
    ...sharding &&
      { shard: `${sharding.index}/${sharding.count}`, meet: formatEndpoint(sharding.meet) },
  };
}
