import type { ClientDriver } from "../../../client/client_driver.ts";
import { createNamespaceConfig } from "../existing/access.ts";
import { stripHandshakeAddress } from "../server/election_handshake.ts";
import type { ClientSettings } from "../settings.ts";
import { ROOT_NAMESPACE } from "../wire/path.ts";
import { AdminClient } from "./admin_client.ts";
import { ZooKeeperClient } from "./client.ts";
import { ZooKeeperRealClientAdmin } from "./real_client_admin.ts";
import { ServiceNodeCache } from "./service_node_cache.ts";
import { DumpInspector } from "./session_inspector.ts";
import { ZNODE_SCHEMAS } from "./znode_schemas.ts";

const driver: ClientDriver<ClientSettings> = {
  rewrites: { election: stripHandshakeAddress },

  createAdminFactory(context) {
    const adminClient = new AdminClient(context.adminHost, context.servers, ROOT_NAMESPACE);
    const inspector = new DumpInspector(context);
    return (spec) => new ZooKeeperRealClientAdmin(spec, adminClient, inspector);
  },

  createClientFactory(context) {
    const namespace = context.namespace ? createNamespaceConfig(context) : ROOT_NAMESPACE;
    const adminClient = new AdminClient(context.adminHost, context.servers, namespace);
    const inspector = new DumpInspector(context);
    const caches = new Map<string, ServiceNodeCache>();
    return (spec) => {
      const { layout } = spec.settings;
      const getCache = (service: string) =>
        caches.getOrInsertComputed(
          `${layout}/${service}`,
          () => new ServiceNodeCache(service, ZNODE_SCHEMAS[layout], context),
        );
      return new ZooKeeperClient(spec, getCache, adminClient, inspector);
    };
  },
};

export default driver;
