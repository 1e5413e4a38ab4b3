import { existsSync } from "node:fs";
import { join } from "node:path";
import { formatServerName } from "../../../common/format.ts";
import type { ClusterTopology, TopologyContext } from "../../../driver/registry_driver.ts";
import { LOOPBACK } from "../../../network/socket.ts";
import { getToolVersion, requireTool } from "../../../process/tools.ts";
import type { ServerSettings } from "../settings.ts";
import { formatEmptyZone, formatNamedConf, ZONE_FILE } from "./config.ts";
import { createProbe } from "./probe.ts";

const NAMED = { command: "named", title: "BIND", debianPackage: "bind9", homebrewFormula: "bind" };
/** Only root has this directory on the PATH. */
const DEBIAN_NAMED_PATH = "/usr/sbin/named";

function findNamed(): Promise<string> {
  return requireTool(NAMED).then(() => NAMED.command, (error) => {
    if (existsSync(DEBIAN_NAMED_PATH)) return DEBIAN_NAMED_PATH;
    throw error;
  });
}

async function readBuiltInDefaults(named: string): Promise<string | undefined> {
  const { success, stdout } = await new Deno.Command(named, { args: ["-C"] }).output();
  return success ? new TextDecoder().decode(stdout) : undefined;
}

export async function createTopology(
  settings: ServerSettings,
  { directory, allocatePort }: TopologyContext,
): Promise<ClusterTopology> {
  const [port, statisticsPort] = [allocatePort(), allocatePort()];
  const configFile = join(directory, "named.conf");
  const templateDirectory = join(directory, "template");
  const dataDirectory = join(directory, formatServerName(0));
  const endpoint = { host: LOOPBACK, port };
  const named = await findNamed();
  const paths = { dataDirectory, port, statisticsPort };
  const config = formatNamedConf(settings, paths, await readBuiltInDefaults(named));
  const server = {
    command: [named, "-g", "-4", "-c", configFile],
    // The server rewrites its zone file, so the file is copied once, not written at each start.
    formatCommand: ["cp", "-R", templateDirectory, dataDirectory],
    files: {
      [configFile]: config,
      [join(templateDirectory, ZONE_FILE)]: formatEmptyZone(settings),
    },
    dataDirectory,
    endpoint,
    probe: createProbe(endpoint, { host: LOOPBACK, port: statisticsPort }),
  };
  return { servers: [server], routes: [], versions: { bind: await getToolVersion(named) } };
}
