import type { ClientSpec } from "../../../client/client_driver.ts";
import { scheduleRetry } from "../../../client/retry.ts";
import type { Timer } from "../../../client/timers.ts";
import { Channel, type ChannelOptions, type ClientComponent } from "./channel.ts";

/** Keeps a client connected to one member, and fails over to the next server with back-off. */
export class ReconnectingChannel {
  /** Absent while disconnected. */
  channel?: Channel;
  #latestChannel?: Channel;
  #attemptCount = 0;
  #failureCount = 0;
  #reconnectTimer?: Timer;

  constructor(
    readonly spec: ClientSpec<unknown>,
    readonly options: ChannelOptions,
    readonly listener: ClientComponent,
  ) {
    this.#connect();
  }

  close(): void {
    this.#reconnectTimer?.cancel();
    this.#latestChannel?.close();
    this.channel = undefined;
  }

  #connect(): void {
    const { spec: { host, servers, observer }, options, listener } = this;
    const server = servers[this.#attemptCount++ % servers.length];
    this.#latestChannel = new Channel(host, server, options, {
      onEstablished: (channel) => listener.onConnected(this.channel = channel),
      onFailed: (channel) => {
        // A member without a leader accepts connections, so only a served call resets the back-off.
        if (channel.hasServedCall) this.#failureCount = 0;
        if (this.channel) listener.onDisconnected?.();
        else observer.onConnectFailed();
        this.channel = undefined;
        const connect = () => this.#connect();
        this.#reconnectTimer = scheduleRetry(host, options.settings, this.#failureCount++, connect);
      },
    });
  }
}
