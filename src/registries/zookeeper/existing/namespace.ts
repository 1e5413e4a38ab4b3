import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../../../common/collections.ts";
import { RunError } from "../../../common/errors.ts";
import { formatCountWithNoun } from "../../../common/format.ts";
import type { ExistingClusterContext } from "../../../driver/registry_driver.ts";
import { NO_DATA } from "../client/znodes.ts";
import { NodePath } from "../wire/path.ts";
import { Code, Op } from "../wire/protocol.ts";
import { createNode, deleteNode, sendRead } from "../wire/requests.ts";
import { getChroot, getNamespaceConfig } from "./access.ts";
import { ControlClient, ServerUnavailableError } from "./control_client.ts";

/** A `ControlClient`'s paths are relative to the namespace, so it cannot address a node outside. */
const ROOT = new NodePath("");
/** Large enough for group commit on the servers, and well below their request queue limit. */
const BATCH_SIZE = 200;
const MAX_DELETE_ATTEMPTS = 6;
const DELETE_RETRY_DELAY_MS = 1000;

function tryDeleteNode(client: ControlClient, path: NodePath): Promise<number> {
  return client.sendRequest(
    (requester, reply) => deleteNode(requester, path, reply),
    [Code.noNode, Code.notEmpty],
    (code) => code,
  );
}

function listChildren(client: ControlClient, path: NodePath): Promise<NodePath[]> {
  return client.sendRequest(
    (requester, reply) => sendRead(requester, Op.getChildren, path, false, reply),
    [Code.noNode],
    (code, body) =>
      range(code === Code.ok ? body.readInt() : 0).map(() => path.getChild(body.readString())),
  );
}

/** Deletes the root only if it is absent: a server checks the parent's ACL before existence. */
export async function assertDeletePermission(client: ControlClient): Promise<void> {
  const code = await client.sendRequest(
    (requester, reply) => sendRead(requester, Op.exists, ROOT, false, reply),
    [Code.noNode],
    (code) => code,
  );
  if (code === Code.noNode) await tryDeleteNode(client, ROOT);
}

export async function createNamespace(context: ExistingClusterContext): Promise<void> {
  await using client = await ControlClient.open(context, context.endpoints[0]);
  const code = await client.sendRequest(
    (requester, reply) => createNode(requester, ROOT, NO_DATA, "persistent", reply),
    [Code.noNode, Code.nodeExists],
    (code) => code,
  );
  if (code !== Code.noNode) return;
  throw new RunError(
    "cluster-unsupported",
    `The chroot ${getChroot(context)} does not exist on the cluster. Create it first.`,
  );
}

export async function deleteNamespace(context: ExistingClusterContext): Promise<string> {
  const root = getNamespaceConfig(context).root.text;
  const counters = { removed: 0 };
  for (let attempt = 1;; attempt++) {
    const errors = [];
    for (const endpoint of context.endpoints) {
      try {
        await using client = await ControlClient.open(context, endpoint);
        await deleteSubtrees(client, [ROOT], counters);
        if (counters.removed === 0) return `${root} does not exist.`;
        return `Removed ${root}: ${formatCountWithNoun(counters.removed, "node")}.`;
      } catch (error) {
        errors.push(error);
      }
    }
    const isTransient = errors.some((error) => error instanceof ServerUnavailableError);
    if (!isTransient || attempt === MAX_DELETE_ATTEMPTS) throw errors[0];
    await sleep(DELETE_RETRY_DELAY_MS);
  }
}

/** Most nodes are leaves, so only those whose delete fails with `notEmpty` are listed. */
async function deleteSubtrees(
  client: ControlClient,
  paths: NodePath[],
  counters: { removed: number },
) {
  while (paths.length > 0) {
    const codes = await mapInBatches(paths, async (path) => {
      const code = await tryDeleteNode(client, path);
      if (code === Code.ok) counters.removed++;
      return code;
    });
    paths = paths.filter((_, index) => codes[index] === Code.notEmpty);
    const children = await mapInBatches(paths, (path) => listChildren(client, path));
    await deleteSubtrees(client, children.flat(), counters);
  }
}

async function mapInBatches<Result>(paths: NodePath[], task: (path: NodePath) => Promise<Result>) {
  const results: Result[] = [];
  for (let start = 0; start < paths.length; start += BATCH_SIZE) {
    results.push(...await Promise.all(paths.slice(start, start + BATCH_SIZE).map(task)));
  }
  return results;
}
