import type { ClientDriver, DriverContext } from "../../../client/client_driver.ts";
import type { Status } from "../../../protocols/grpc/connection.ts";
import type { ClientSettings } from "../settings.ts";
import { resolveLogin } from "../wire/control_client.ts";
import { KeySpace } from "../wire/keys.ts";
import { AdminClient } from "./admin_client.ts";
import { EtcdClient } from "./client.ts";
import { ServiceDecodeCache } from "./subscription.ts";

/** Shared by all clients of a process. */
export type SharedClientContext = ReturnType<typeof createSharedContext>;

function createSharedContext(context: DriverContext) {
  const { namespace, credentials, adminHost, servers } = context;
  const keys = new KeySpace(namespace);
  const login = credentials && resolveLogin(credentials);
  const adminClient = new AdminClient(adminHost, servers, keys, login);
  const caches = new Map<string, ServiceDecodeCache>();
  const createCache = (service: string) =>
    new ServiceDecodeCache(service, keys.getServiceRange(service), context);
  const getCache = (service: string) => caches.getOrInsertComputed(service, createCache);
  const onFatalStatus = ({ message }: Status) => {
    if (namespace === "") return;
    context.invalidateRun("cluster-refused", `The cluster refused a request: ${message}`);
  };
  return { keys, login, adminClient, getCache, onFatalStatus };
}

export default {
  createClientFactory(context) {
    const shared = createSharedContext(context);
    return (spec) => new EtcdClient(spec, shared);
  },
} satisfies ClientDriver<ClientSettings>;
