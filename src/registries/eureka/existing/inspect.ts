import { InputError } from "../../../common/errors.ts";
import { formatCountWithNoun } from "../../../common/format.ts";
import type { InspectOptions } from "../../../driver/existing_cluster.ts";
import type { ExistingClusterContext } from "../../../driver/registry_driver.ts";
import type { ServerSettings } from "../settings.ts";
import { createCancelRequest } from "../wire/api.ts";
import { getAppPrefix } from "./access.ts";
import { ControlClient } from "./control_client.ts";

export async function inspectCluster(
  settings: ServerSettings,
  context: ExistingClusterContext,
  { acceptForeign }: InspectOptions,
) {
  const plaintextAddress = context.addresses.find((address, server) =>
    context.endpoints[server].tls && new URL(address).protocol === "http:"
  );
  if (plaintextAddress) {
    throw new InputError(`registry.tls is set, so ${plaintextAddress} must start with https.`);
  }
  const prefix = getAppPrefix(context);
  for (const server of context.addresses.keys()) {
    using client = new ControlClient(context, server);
    const foreign = (await client.listInstancePaths()).filter((path) => !path.startsWith(prefix));
    // This instance does not exist: the request only verifies the permission needed for cleanup.
    await client.call(createCancelRequest(`${prefix}NOBODY/none`));
    if (!acceptForeign) await assertNoForeignInstance(client, foreign);
  }
  return settings;
}

/** Confirms each of `foreign`, because the cache may list removed instances of a previous run. */
async function assertNoForeignInstance(client: ControlClient, foreign: string[]): Promise<void> {
  for (const instancePath of foreign) {
    if (!await client.hasInstance(instancePath)) continue;
    const instances = formatCountWithNoun(foreign.length, "foreign instance");
    const [app] = instancePath.split("/");
    throw new InputError(
      `${client.address} lists ${instances}, for example in ${app}. Eureka cannot isolate a run: ` +
        "its instances would appear in every full fetch and change the self-preservation " +
        "threshold. To accept that, add --accept-foreign",
    );
  }
}
