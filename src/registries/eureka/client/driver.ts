import type { ClientDriver } from "../../../client/client_driver.ts";
import { createNamespaceConfig } from "../existing/access.ts";
import type { ClientSettings } from "../settings.ts";
import { ROOT_NAMESPACE } from "../wire/api.ts";
import { AdminClient } from "./admin_client.ts";
import { EurekaClient, type SharedClientContext } from "./client.ts";
import { LeaseInspector } from "./session_inspector.ts";
import { ServiceProviderCache } from "./subscription.ts";

const driver: ClientDriver<ClientSettings> = {
  createAdminFactory({ adminHost, servers }) {
    const adminClient = new AdminClient(adminHost, servers, ROOT_NAMESPACE);
    return () => ({ evict: (instancePath) => adminClient.cancel(instancePath) });
  },

  createClientFactory(context) {
    const caches = new Map<string, ServiceProviderCache>();
    const namespace = context.namespace ? createNamespaceConfig(context) : ROOT_NAMESPACE;
    const createCache = (service: string) =>
      new ServiceProviderCache(service, namespace.prefix, context);
    const shared: SharedClientContext = {
      namespace,
      adminClient: new AdminClient(context.adminHost, context.servers, namespace),
      inspector: new LeaseInspector(context, namespace),
      getCache: (service) => caches.getOrInsertComputed(service, createCache),
    };
    return (spec) => new EurekaClient(spec, shared);
  },
};

export default driver;
