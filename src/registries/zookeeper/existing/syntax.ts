import type { ConnectSyntax } from "../../../driver/connect_string.ts";

/** ZooKeeper's connect string, and Dubbo's registry URL. */
export const CONNECT_SYNTAX: ConnectSyntax = {
  example: "zk1.example:2181,zk2.example:2181/chroot",
  schemes: { zookeeper: {}, zk: {} },
  defaultPort: 2181,
  path: "chroot",
  serversParameter: "backup",
  // Dubbo's URLs have an interface name as their path. It connects to `getBackupAddress()`, which
  // has only hosts and ports, and takes its root node from the `group` parameter.
  ignoredPath: /^\/(?:org\.apache|com\.alibaba)\.dubbo\.[\w.]+\/?$/,
};
