import type { ClientSettings } from "./settings.ts";

const resilient: ClientSettings = {
  sessionTimeout: 6000,
  layout: "address",
  folders: "ensure",
  onExisting: "take-over",
  onNodeLoss: "restore",
  watch: "children",
  onDataChange: "read",
  onDeletion: "verify",
  debounce: 0,
  spacing: 0,
  whileSubscribing: "hold",
  emptyProtection: 0,
  onReconnect: "read",
  onExpiry: "renew",
  giveUp: "silent",
  recoveryDelay: 0,
  redial: "backoff",
  backoff: 100,
  maxBackoff: 1000,
  packetLimit: 0xfffff,
};

const javaClientDefaults: ClientSettings = { ...resilient, onNodeLoss: "ignore", redial: "java" };

const curatorDefaults: ClientSettings = {
  ...javaClientDefaults,
  sessionTimeout: 60_000,
  giveUp: "disconnected",
};

export const presets = {
  resilient,
  naive: {
    ...javaClientDefaults,
    layout: "shared",
    folders: "once",
    onExisting: "adopt",
    watch: "recursive",
    onDataChange: "ignore",
    onDeletion: "drop",
    onReconnect: "nothing",
    onExpiry: "nothing",
  },
  "one-shot": {
    ...resilient,
    onExisting: "replace",
    onNodeLoss: "ignore",
    onReconnect: "register",
    giveUp: "never",
  },
  curator: {
    ...curatorDefaults,
    layout: "curator",
    onExisting: "recreate-or-quit",
    watch: "recursive",
    onDeletion: "drop",
    onReconnect: "register",
  },
  dubbo: {
    ...curatorDefaults,
    layout: "dubbo",
    folders: "once",
    onExisting: "recreate",
    onDataChange: "ignore",
    spacing: 5000,
    recoveryDelay: 5000,
  },
} satisfies Record<string, ClientSettings>;
