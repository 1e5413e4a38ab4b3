import type { ClientSpec, RegistryClient } from "../client/client_driver.ts";
import type { AdapterHandshake } from "./messages.ts";

/** Runs the clients of one worker, which are all of one kind. */
export interface ClientRuntime {
  /** Starts the processes that host the clients. Resolves once all have sent their handshake. */
  launchProcesses?(): Promise<AdapterHandshake[]>;
  /** Called when warm-up starts. Warm-up does not end before the result resolves. */
  warmUp?(horizonMs: number): Promise<void>;
  startClient(spec: ClientSpec<unknown>, slot: number): RegistryClient;
  /** Why the first client that is not ready is not. */
  readonly notReadyReason?: string;
  /** Called at the end of the run, before the clients are stopped. */
  runFinalInspection?(): Promise<void>;
  killProcesses?(): void;
}
