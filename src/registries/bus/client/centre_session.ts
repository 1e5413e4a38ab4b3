import type { ClientSpec } from "../../../client/client_driver.ts";
import { scheduleRetry } from "../../../client/retry.ts";
import type { Timer } from "../../../client/timers.ts";
import type { ClientSettings } from "../settings.ts";
import type { ClientRequest } from "../wire/protocol.ts";
import { CentreConnection, type CentreListener } from "./centre_connection.ts";
import type { Message, MessageDecoder } from "./message_decoder.ts";

/** One task of a client: a registration or a subscription. */
export interface ClientComponent {
  /** The requests to send on a new connection. */
  getInitialRequests(): ClientRequest[];
  /** The requests to send with each renewal. */
  getPeriodicRequests(): ClientRequest[];
  /** Receives the messages of every list. Returns the requests to send in response. */
  handleMessage(message: Message): ClientRequest[];
}

/** Keeps a client connected to one centre, renews its lease, and fails over to another centre. */
export class CentreSession implements CentreListener {
  /** When a centre that was attached to the bus last acknowledged a renewal. */
  renewedAt = 0;
  readonly #renewRequest: ClientRequest;
  #connection?: CentreConnection;
  #isConnected = false;
  /** Checks whether another centre is attached to the bus, while `#connection` stays open. */
  #candidate?: CentreConnection;
  #nextServerIndex = 0;
  #failureCount = 0;
  #timer?: Timer;

  constructor(
    readonly spec: ClientSpec<ClientSettings>,
    readonly decoder: MessageDecoder,
    readonly components: ClientComponent[],
    readonly onConnected: () => void,
  ) {
    this.#renewRequest = { op: "renew", lease: spec.settings.lease };
    this.#useConnection(this.#openConnection());
  }

  /** Drops `requests` while disconnected: the next connection starts with the full state. */
  send(...requests: ClientRequest[]): void {
    this.#connection?.send(...requests);
  }

  close(): void {
    this.#timer?.cancel();
    this.#connection?.close();
    this.#candidate?.close();
  }

  /** Sends `request`, and closes after its reply, a timeout or a disconnection. */
  closeAfter(
    request: ClientRequest & { version: number },
    onResult: (stored: boolean) => void,
  ): void {
    const connection = this.#connection;
    this.#timer?.cancel();
    this.#candidate?.close();
    if (!connection) return onResult(false);
    const finish = (stored: boolean) => {
      timeoutTimer.cancel();
      connection.close();
      onResult(stored);
    };
    const timeoutTimer = this.spec.host.schedule(this.spec.settings.timeout, () => finish(false));
    connection.listener = {
      onMessage(message) {
        if ("version" in message && message.version === request.version) {
          finish(message.op === "stored");
        }
      },
      onClose: () => finish(false),
    };
    connection.send(request);
  }

  onMessage(message: Message, connection: CentreConnection): void {
    if (message.op !== "state") {
      for (const component of this.components) {
        const requests = component.handleMessage(message);
        if (requests.length > 0) connection.send(...requests);
      }
    } else if (connection === this.#candidate) {
      this.#candidate = undefined;
      if (message.state !== "attached") return connection.close();
      this.close();
      this.#useConnection(connection);
    } else {
      if (message.state === "attached") this.renewedAt = this.spec.host.now();
      if (message.state === "cut off") this.#probeOtherCentre();
      if (!this.#isConnected) this.#markConnected();
    }
  }

  onClose(connection: CentreConnection): void {
    if (connection === this.#candidate) return void (this.#candidate = undefined);
    const { host, settings, observer } = this.spec;
    this.close();
    this.#connection = this.#candidate = undefined;
    if (this.#isConnected) observer.onDisconnected();
    else observer.onConnectFailed();
    this.#isConnected = false;
    const reconnect = () => this.#useConnection(this.#openConnection(connection.centre));
    this.#timer = scheduleRetry(host, settings, this.#failureCount++, reconnect);
  }

  #openConnection(excludedServer?: number): CentreConnection {
    const { host, servers } = this.spec;
    if (servers[this.#nextServerIndex % servers.length] === excludedServer) this.#nextServerIndex++;
    const server = servers[this.#nextServerIndex++ % servers.length];
    return new CentreConnection(host, server, this.decoder, this);
  }

  /** Makes `connection` the current one, and sends it the full state. */
  #useConnection(connection: CentreConnection): void {
    this.#connection = connection;
    this.#renew((component) => component.getInitialRequests());
  }

  #renew(getRequests: (component: ClientComponent) => ClientRequest[]): void {
    const { host, settings } = this.spec;
    this.send(this.#renewRequest, ...this.components.flatMap(getRequests));
    if (settings.onSilence === "move") this.#connection?.expectResponse(settings.timeout);
    const renew = () => this.#renew((component) => component.getPeriodicRequests());
    this.#timer = host.schedule(settings.renewEvery, renew);
  }

  #markConnected(): void {
    this.#isConnected = true;
    this.#failureCount = 0;
    this.spec.observer.onConnected();
    this.onConnected();
  }

  #probeOtherCentre(): void {
    const { settings, servers } = this.spec;
    if (this.#candidate || settings.onCutOff === "stay" || servers.length === 1) return;
    this.#candidate = this.#openConnection(this.#connection?.centre);
    this.#candidate.send(this.#renewRequest);
    this.#candidate.expectResponse(settings.timeout);
  }
}
