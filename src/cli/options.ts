import { type Command, InvalidArgumentError, Option } from "commander";
import { toArray } from "../common/collections.ts";
import { InputError } from "../common/errors.ts";
import type { Endpoint } from "../network/socket.ts";
import { COORDINATOR_PORT, MAX_SHARDS } from "../shards/constants.ts";
import type { Sharding } from "../shards/sharding.ts";

export function createIntegerParser(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be an integer from ${min} to ${max}.`);
  };
}

export function appendValue(value: string, previous: string[] = []): string[] {
  return [...previous, value];
}

export function addAllowHostOption(command: Command): Command {
  const description = "allow this host of an existing cluster (repeatable)";
  return command.option("--allow-host <host>", description, appendValue);
}

export function addSafetyOptions(command: Command): Command {
  return addAllowHostOption(command)
    .option(
      "--accept-foreign",
      "run on an existing Eureka cluster that has other instances, which the run may affect",
    );
}

/** Adds the options that make up `ExecutionOptions`, except for sharding. */
export function addExecutionOptions(command: Command): Command {
  return addSafetyOptions(command).addOption(
    new Option("--runner <name>", "how servers are started").choices(["local", "docker"]),
  );
}

const DEFAULT_COORDINATOR_ADDRESS = `127.0.0.1:${COORDINATOR_PORT}`;
const DEFAULT_JOIN_TIMEOUT_SECONDS = 300;

interface ShardOptions {
  shard?: Pick<Sharding, "index" | "count">;
  meet?: Endpoint;
  meetWithin?: number;
}

function parseShard(text: string): ShardOptions["shard"] {
  const [index, count] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count && count <= MAX_SHARDS) return { index, count };
  throw new InvalidArgumentError(`It must be as in 2/4, with 1 <= i <= n <= ${MAX_SHARDS}.`);
}

function parseCoordinatorAddress(text: string): Endpoint {
  const url = URL.parse(`tcp://${text}`);
  if (!url?.port || url.host !== text) {
    throw new InvalidArgumentError("It must be a host and a port, as in host.example:2181.");
  }
  return { host: url.hostname.replace(/^\[|\]$/g, "").toLowerCase(), port: Number(url.port) };
}

export function addShardOptions(command: Command): Command {
  const addressHelp =
    `the address on which shard 1 listens (default: ${DEFAULT_COORDINATOR_ADDRESS})`;
  const timeoutHelp =
    `timeout for all shards to connect (default: ${DEFAULT_JOIN_TIMEOUT_SECONDS})`;
  return command
    .option("--shard <i/n>", "run shard i of n; shard 1 evaluates the run", parseShard)
    .option("--meet <host:port>", addressHelp, parseCoordinatorAddress)
    .option("--meet-within <seconds>", timeoutHelp, createIntegerParser(1, 86_400));
}

export function resolveSharding({ shard, meet, meetWithin }: ShardOptions): Sharding | undefined {
  if (!shard && (meet || meetWithin)) throw new InputError("--meet is for shards. Add --shard.");
  return shard && {
    ...shard,
    meet: meet ?? parseCoordinatorAddress(DEFAULT_COORDINATOR_ADDRESS),
    timeoutMs: (meetWithin ?? DEFAULT_JOIN_TIMEOUT_SECONDS) * 1000,
  };
}

export function listGivenOptions(command: Command): Option[] {
  return command.options.filter((option) =>
    command.getOptionValueSource(option.attributeName()) === "cli"
  );
}

/**
 * Throws an `InputError` for an empty operand, and for an option whose value is missing. An unset
 * shell variable leaves an empty argument or, unquoted, lets its option consume the next one.
 */
export function requireArgumentValues(command: Command): void {
  // After its program, the arguments of `check-client` belong to that program.
  const operands = command.name() === "check-client" ? command.args.slice(0, 1) : command.args;
  const emptyIndex = operands.findIndex((operand) => operand.trim() === "");
  if (emptyIndex >= 0) {
    throw new InputError(`Argument ${emptyIndex + 1} of ${command.name()} is an empty string.`);
  }
  for (const option of listGivenOptions(command)) {
    for (const value of toArray<unknown>(command.getOptionValue(option.attributeName()))) {
      if (typeof value !== "string" || value.trim() !== "" && !value.startsWith("--")) continue;
      throw new InputError(`${option.long} needs a value, but got "${value}".`);
    }
  }
}
