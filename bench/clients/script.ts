import { encodePaddedJson } from "../../src/client/payload.ts";
import { getProviderAddress } from "../../src/client/provider_address.ts";
import { sum } from "../../src/common/collections.ts";
import type { ClientAction, Member, ProviderState } from "../../src/model/actions.ts";
import { KeySpace } from "../../src/registries/etcd/wire/keys.ts";
import { addressSchema } from "../../src/registries/zookeeper/client/znode_schemas.ts";
import type { Plan } from "../../src/scenario/load.ts";

const decoder = new TextDecoder();

/** What one client writes and watches. A field that it does not use is absent. */
interface ClientLayout {
  parentPaths?: string[];
  path?: string;
  data?: Uint8Array;
  watchedPath?: string;
}

type StartAction = { id: number; providerState: ProviderState };

/** By registry type. */
const LAYOUTS: Record<string, (action: StartAction, member: Member) => ClientLayout> = {
  zookeeper({ id, providerState }, { service, watches: [watched] }) {
    const registrant = { id, service: service ?? watched, startedAt: 0, payloadBytes: 0 };
    const { path, data } = service
      ? addressSchema.createProviderEncoder(registrant)(providerState)
      : addressSchema.encodeConsumer!(registrant);
    return {
      parentPaths: path.getAncestors().map(({ text }) => text),
      path: path.text,
      data,
      watchedPath: watched && addressSchema.getParentPath(watched).text,
    };
  },
  etcd({ id, providerState }, { service, watches: [watched] }) {
    const prefix = new KeySpace("").getServiceRange(service ?? watched).key;
    if (!service) return { watchedPath: prefix };
    const address = getProviderAddress(id);
    return { path: prefix + address, data: encodePaddedJson({ address, ...providerState }, 0) };
  },
};

/** The number of view entries that the actions of `part` add or remove. */
export function countDeliveries({ schedule }: Plan, part: "warmup" | "timeline"): number {
  const { members } = schedule;
  const watchers = Map.groupBy(members.flatMap(({ watches }) => watches), (service) => service);
  const actions = schedule[part] as ClientAction[];
  return sum(actions.map(({ slot }) => watchers.get(members[slot].service!)?.length ?? 0));
}

/**
 * Formats the plan's starts and stops, with the nodes or keys that Rollcall's clients would write.
 * Each line is a kind and its fields, separated by tabs:
 *
 * - `parent`, path
 * - `warm` or `start`, time, client, path, data, and the path to watch. Unused fields are empty.
 * - `stop`, time, client
 */
export function createScript({ scenario, schedule: { members, warmup, timeline } }: Plan): string {
  const allParentPaths = new Set<string>();
  const formatFields = (kind: string, action: ClientAction) => {
    const { at, id, slot } = action;
    if (action.op === "stop") return [kind, at, id];
    if (action.op !== "start") throw new Error(`The peers cannot ${action.op}.`);
    const layout = LAYOUTS[scenario.driver.type](action, members[slot]);
    for (const parentPath of layout.parentPaths ?? []) allParentPaths.add(parentPath);
    return [kind, at, id, layout.path, decoder.decode(layout.data), layout.watchedPath];
  };
  const actions = [
    ...warmup.map((action) => formatFields("warm", action)),
    ...(timeline as ClientAction[]).map((action) => formatFields(action.op, action)),
  ];
  const lines = [...[...allParentPaths].map((parentPath) => ["parent", parentPath]), ...actions];
  return lines.map((fields) => fields.join("\t")).join("\n");
}

/** The session timeout or lease of the plan's clients. They send a keep-alive after a third of it. */
export function getSessionMs({ scenario: { driver, registry, groups } }: Plan): number {
  return driver.clients.getTiming(registry, groups[0].client).sessionMs!;
}
