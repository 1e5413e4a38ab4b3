import { z } from "zod";
import { propertyValueSchema } from "../../../driver/java_settings.ts";
import { type Endpoint, formatEndpoint } from "../../../network/socket.ts";
import { addProblem } from "../../../validation/names.ts";
import { isMap } from "../../../validation/problem.ts";

/** These would move files or ports, listen beyond loopback, or let members bypass the links. */
const RESERVED_FLAGS =
  /^(?:name|help|h|version|config-file|(?:data|wal)-dir|force-new-cluster|log-outputs?|initial-cluster.*|(?:discovery|proxy|peer)\b.*|.*(?:urls|tls|-file|tracing|localaddr|log-rotation|client-cert).*)$/;

export const configSchema = z.object({
  "heartbeat-interval": z.int().min(1).default(100),
  "election-timeout": z.int().min(5).max(50_000).default(1000),
}).catchall(propertyValueSchema).superRefine((config, context) => {
  for (const key of Object.keys(config)) {
    if (!/^[a-z][a-z\d-]*$/.test(key)) {
      addProblem(context, key, "is not a flag's name. Write it as in snapshot-count.");
    } else if (RESERVED_FLAGS.test(key)) addProblem(context, key, "is set by Rollcall. Remove it.");
  }
  if (config["election-timeout"] < 5 * config["heartbeat-interval"]) {
    const message = "must be at least five times heartbeat-interval. Raise it.";
    addProblem(context, "election-timeout", message);
  }
}, { when: ({ value }) => isMap(value) });

/** Unlike a configuration file, a command line makes etcd reject an unknown name. */
export function formatFlags(settings: Record<string, string | number | boolean>): string[] {
  return Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
}

export function formatUrl(endpoint: Endpoint): string {
  return `http://${formatEndpoint(endpoint)}`;
}
