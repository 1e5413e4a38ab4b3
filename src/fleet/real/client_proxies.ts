import type { RealClientAdmin } from "../../client/client_driver.ts";
import type { HostEnvironment } from "../../client/host.ts";
import { type Proxy, startProxy } from "../../network/proxy.ts";
import { getServerNode, type NetworkNode } from "../../network/rule.ts";
import { LOOPBACK } from "../../network/socket.ts";

/**
 * One real client's proxies, one per server. Their ports stay bound until the run ends, so that a
 * crashed client cannot connect to a successor's proxy on the same port.
 */
export class ClientProxies {
  /** As `host:port`, in the order of the servers. */
  readonly addresses: Promise<string[]>;
  /** Whether the client has ever connected to one of the proxies. */
  connectAttempted = false;
  /** When bytes last reached the client. */
  lastReceivedAt = -Infinity;
  #proxies: Proxy[] = [];

  constructor(
    { network, endpoints, timers }: HostEnvironment,
    from: NetworkNode,
    servers: number[],
    admin: RealClientAdmin,
    onReceived: () => void,
  ) {
    const createTap = (server: number) => {
      this.connectAttempted = true;
      const traffic = network.getTrafficCounters(getServerNode(server));
      const adminTap = admin.tapConnection?.(server);
      return (bytes: Uint8Array) => {
        this.lastReceivedAt = timers.clock.now();
        traffic.replyBytes += bytes.length;
        adminTap?.(bytes);
        onReceived();
      };
    };
    const startServerProxy = (server: number) => {
      const route = { from, to: getServerNode(server), port: 0, target: endpoints[server] };
      return startProxy(network, route, { createTap: () => createTap(server) });
    };
    this.addresses = Promise.all(servers.map(startServerProxy)).then((proxies) =>
      (this.#proxies = proxies).map(({ port }) => `${LOOPBACK}:${port}`)
    );
  }

  /** Calls `onServerClose` when a server first closes one of the severed connections. */
  sever(onServerClose: () => void): void {
    const firstClose = Promise.withResolvers<void>();
    firstClose.promise.then(onServerClose);
    for (const proxy of this.#proxies) proxy.sever(firstClose.resolve);
  }
}
