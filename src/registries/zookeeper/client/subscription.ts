import type { View } from "../../../client/view.ts";
import type { ClientSettings } from "../settings.ts";
import type { Session } from "../wire/session.ts";
import { MultiNodeMapping, SingleNodeMapping } from "./node_mapping.ts";
import { type EventThread, Notifier } from "./notifier.ts";
import type { ServiceNodeCache } from "./service_node_cache.ts";
import { ServiceWatcher } from "./service_watcher.ts";

/** Connects a watcher to `view`. To save CPU time, it adds only the stages that `settings` need. */
export function createSubscription(
  session: Session,
  settings: ClientSettings,
  thread: EventThread,
  cache: ServiceNodeCache,
  view: View,
  onFirstRead: () => void,
): ServiceWatcher {
  const { spacing, debounce, emptyProtection } = settings;
  const { schema, auxiliaryPaths } = cache;
  const notifier = spacing > 0 || emptyProtection !== 0 || auxiliaryPaths.length > 0
    ? new Notifier(session, settings, thread, auxiliaryPaths, view)
    : undefined;
  const list = notifier?.latest ?? view;
  const mapping = schema.hasOneNodePerAddress
    ? new SingleNodeMapping(list)
    : new MultiNodeMapping(list);
  const scheduleListing = (task: () => void) => {
    if (debounce > 0) session.host.schedule(debounce, () => thread.run(task));
    else thread.run(task);
  };
  const defersListing = debounce > 0 || spacing > 0;
  const outputs = { mapping, notifier, onFirstRead, ...defersListing && { scheduleListing } };
  return new ServiceWatcher(session, cache, settings, outputs);
}
