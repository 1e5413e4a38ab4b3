import type { ReplyCallback } from "../wire/channel.ts";
import { NodePath } from "../wire/path.ts";
import { createNode } from "../wire/requests.ts";
import type { Session } from "../wire/session.ts";

export const NO_DATA = new Uint8Array();

export function getConfigPath(key: string): NodePath {
  return new NodePath(`/config/${key}`);
}

export function getLockPath(name: string): NodePath {
  return new NodePath(`/lock/${name}`);
}

/** Creates `paths` in order as persistent nodes. `reply` is called for each. */
export function createParentNodes(session: Session, paths: NodePath[], reply: ReplyCallback): void {
  for (const path of paths) createNode(session, path, NO_DATA, "persistent", reply);
}
