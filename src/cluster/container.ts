// Import this module only for --runner docker: testcontainers is slow to load.
import { once } from "node:events";
import { dirname, resolve } from "node:path";
import {
  type ContainerRuntimeClient,
  GenericContainer,
  getContainerRuntimeClient,
  getReaper,
  ImageName,
} from "testcontainers";
import { getErrorMessage, RunError } from "../common/errors.ts";
import type { AdapterContext } from "../driver/registry_driver.ts";
import { preserveExitCode } from "../process/deno.ts";
import { getClassPath } from "../process/java.ts";
import { type ProcessExit, toProcessExit } from "../process/supervised_process.ts";
import { JAVA } from "../process/tools.ts";
import { type Launcher, launchLocally, type ServerProcess } from "./server.ts";

preserveExitCode();

const IMAGE = `eclipse-temurin:${JAVA.minVersion}-jre`;
const CONTAINER_LOG_PATH = "/server.log";

type Container = ReturnType<ContainerRuntimeClient["container"]["getById"]>;

/** Runs each Java command in a container. The image has only a JRE, so others run locally. */
export async function createContainerLauncher(
  { directory, signal, reportProgress }: AdapterContext,
): Promise<Launcher> {
  signal.throwIfAborted();
  reportProgress(`pulling ${IMAGE} with Docker (first use only)`);
  const interrupted = once(signal, "abort").then(() => Promise.reject(signal.reason));
  const client = await Promise.race([prepareEngine(), interrupted]);
  return (command, logFile) =>
    command[0] === "java"
      ? new ContainerProcess(client, defineContainer(command, logFile, directory))
      : launchLocally(command, logFile);
}

async function prepareEngine(): Promise<ContainerRuntimeClient> {
  try {
    const client = await getContainerRuntimeClient();
    await client.image.pull(ImageName.fromString(IMAGE));
    // The reaper removes the containers if the harness is killed.
    await getReaper(client);
    return client;
  } catch (error) {
    const reason = `The Docker engine cannot be used: ${getErrorMessage(error)}`;
    throw new RunError("dependency-unavailable", reason);
  }
}

/** Paths and ports are the same in the container as on the host, so `command` is unchanged. */
function defineContainer(command: string[], logFile: string, tempDirectory: string) {
  // The engine would create a missing bind mount source as a directory.
  Deno.writeTextFileSync(logFile, "", { append: true });
  const classPath = getClassPath(command)
    .map((entry) => entry.endsWith("*") ? dirname(entry) : entry);
  return new GenericContainer(IMAGE)
    .withEntrypoint(["/bin/sh", "-c", `exec "$@" >>${CONTAINER_LOG_PATH} 2>&1`, "rollcall"])
    .withCommand(command)
    .withNetworkMode("host")
    .withUser(`${Deno.uid()}:${Deno.gid()}`)
    .withBindMounts([
      { source: tempDirectory, target: tempDirectory },
      { source: resolve(logFile), target: CONTAINER_LOG_PATH },
      ...classPath.map((path) => ({ source: path, target: path, mode: "ro" as const })),
    ]);
}

class ContainerProcess implements ServerProcess {
  readonly exited: Promise<ProcessExit>;
  readonly #container: Promise<Container>;
  /** Keeps signals in call order. */
  #signalQueue = Promise.resolve();
  alive = true;

  constructor(client: ContainerRuntimeClient, definition: GenericContainer) {
    this.#container = definition.start().then((started) =>
      client.container.getById(started.getId())
    );
    this.exited = this.#container.then(async (container) => {
      const { StatusCode } = await container.wait();
      this.alive = false;
      await container.remove();
      return toProcessExit({ code: StatusCode, signal: null });
    }).catch((error) => {
      this.alive = false;
      return { description: `Docker: ${getErrorMessage(error)}`, success: false, killed: false };
    });
  }

  /** The server is PID 1 of the container, so it receives `signal` directly. */
  signal(signal: Deno.Signal): Promise<void> {
    const send = async () => void await (await this.#container).kill({ signal });
    // The request fails if the container has already exited, which `exited` reports.
    return this.#signalQueue = this.#signalQueue.then(send).catch(() => {});
  }
}
