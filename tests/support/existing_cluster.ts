// Fixtures and assertions for an existing cluster of any registry.
import assert from "node:assert/strict";
import { existsSync, globSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { RunError } from "../../src/common/errors.ts";
import { generateNamespace } from "../../src/model/cluster_access.ts";
import { createAuthority } from "../../src/network/certificates_testing.ts";
import { PortBlock } from "../../src/process/ports.ts";
import { createExistingClusterContext } from "../../src/run/existing_cluster.ts";
import { CliProcess, listProcesses, waitUntil } from "./cli.ts";

export const USERNAME = "tester";
export const PASSWORD = `pä:ss ${crypto.randomUUID()}`;
export const CREDENTIALS = { username: USERNAME, password: "${CLUSTER_PASSWORD}" };
export const SERVICES = ["orders", "订单", "a.b:c"];

const ENV = { CLUSTER_PASSWORD: PASSWORD };
const SECRET_ENCODINGS = [
  PASSWORD.slice(-36),
  Buffer.from(`${USERNAME}:${PASSWORD}`).toString("base64"),
];

export function startRun(scenario, args = []) {
  return CliProcess.startScenario(scenario, args, ENV);
}

/** Starts a run whose timeline outlasts the test. */
export function startEndlessRun(scenario, args = []) {
  return startRun(
    { ...scenario, timeline: [{ at: "10m", do: "stop", who: "consumers" }], gates: [] },
    args,
  );
}

export function readNamespace({ outputDirectory }): string {
  return readFileSync(join(outputDirectory, "namespace.txt"), "utf8").trim();
}

function assertNoSecret(location: string, text: string): void {
  assert.ok(
    !SECRET_ENCODINGS.some((secret) => text.includes(secret)),
    `the password is in ${location}`,
  );
}

export function assertNoSecretInProcesses(): void {
  for (const { pid, command } of listProcesses()) assertNoSecret(`process ${pid}`, command);
}

export function assertNoSecretInOutput({ outputDirectory, stdout, stderr }): void {
  assertNoSecret("the output", stdout + stderr);
  const names = readdirSync(outputDirectory);
  assert.ok(names.includes("history.jsonl.gz") && names.includes("scenario.yaml"));
  for (const name of names) {
    const bytes = readFileSync(join(outputDirectory, name));
    assertNoSecret(name, String(name.endsWith(".gz") ? gunzipSync(bytes) : bytes));
  }
}

export async function interruptRun(command, signal = "SIGINT", exitCode = 130): Promise<void> {
  command.child.kill(signal);
  await command.waitForExit(exitCode);
  assertNoSecretInOutput(command);
  assert.ok(!existsSync(join(command.outputDirectory, "namespace.txt")), command.stdout);
}

/** Sends SIGKILL to `command`, and resolves when its workers have exited too. */
export async function killRun(command): Promise<void> {
  const workers = new Set(command.workers.map(({ pid }) => pid));
  command.child.kill("SIGKILL");
  await command.exited;
  await waitUntil(
    "the workers have exited",
    () => !listProcesses().some(({ pid }) => workers.has(pid)),
  );
}

export async function runClean({ outputDirectory }, exitCode = 0): Promise<string> {
  await using command = new CliProcess().start(["clean", outputDirectory], ENV);
  await command.waitForExit(exitCode);
  return command.stdout + command.stderr;
}

export function createClusterContext(driver, registry) {
  return createExistingClusterContext(
    { driver, registry },
    generateNamespace(),
    {},
    new AbortController().signal,
  );
}

export async function inspectCluster(driver, registry, overrides = {}) {
  const settings = driver.settings.serverSchema.parse({ config: registry.config });
  const options = { clientCount: 1, acceptForeign: true, ...overrides };
  return await driver.existing.inspect(settings, createClusterContext(driver, registry), options);
}

export function createPasswordFile(directory: string, password: string) {
  const file = Deno.makeTempFileSync({ dir: directory });
  Deno.writeTextFileSync(file, `${password}\n`);
  return { username: USERNAME, password: { file } };
}

/** `validRegistry` connects over TLS. `formatAddress(port, isSecure)` returns a `connect` entry. */
export async function assertConnectionErrors(
  { driver, validRegistry, directory, ports, formatAddress },
) {
  // A server's first TLS handshake is slow, and must not be taken for one of the errors below.
  await waitUntil(
    "the valid settings are accepted",
    () => inspectCluster(driver, validRegistry).then(() => true, () => false),
  );
  using unusedPorts = new PortBlock();
  const { tls } = validRegistry;
  const cases = [
    [
      { credentials: createPasswordFile(directory, `not ${PASSWORD}`) },
      /Check the user name and password/,
    ],
    [{ credentials: undefined }, /Set a user name and password/],
    [{ tls: { ...tls, ca: createAuthority(directory, "untrusted").ca } }, /is not trusted/],
    [{ tls: { ...tls, ca: undefined } }, /is not trusted/],
    [{ tls: { ...tls, serverName: "other.invalid" } }, /certificate for another name/],
    [{ connect: [formatAddress(ports.plain, true)] }, /may not support TLS/],
    [{ connect: [formatAddress(ports.secure, false)], tls: undefined }, /may require TLS/],
    [{ connect: [formatAddress(unusedPorts.next(), true)] }, /refuses connections/],
  ];
  for (const [overrides, pattern] of cases) {
    await assert.rejects(inspectCluster(driver, { ...validRegistry, ...overrides }), (error) => {
      assert.ok(error instanceof RunError, error.stack);
      assert.match(error.message, pattern);
      assertNoSecret("an error", error.message);
      return true;
    });
  }
}

/** Asserts exit code 2, a message that matches `pattern`, and an empty output directory. */
export async function assertInputError(scenario, pattern: RegExp): Promise<void> {
  await using command = startRun(scenario);
  await command.waitForExit(2);
  assert.match(command.stderr, pattern);
  assert.deepEqual(globSync("*", { cwd: command.outputDirectory }), []);
}
