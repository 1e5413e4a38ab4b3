# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A provider mistakes its previous session's node for its own, and is removed when the server
  deletes that node. The server is down until clients abandon their sessions, and restarts with
  those sessions' nodes.
  https://github.com/apache/dubbo/issues/5125
registry: { type: zookeeper, servers: 1, config: { tickTime: 400 } }
client: {
  preset: dubbo,
  sessionTimeout: 6s,
  backoff: 2s,
  maxBackoff: 2s,
  recoveryDelay: 0s,
  spacing: 0s,
}
providers:
  # A starting server can leave a connection unanswered until the old sessions have expired. With
  # many providers and a long backoff, some connect only once it serves.
  app: { count: 10 }
consumers:
  web: { count: 2 }
timeline:
  - { at: 0s, do: stop, who: servers, for: 10s }
# Includes the time that a slow host takes to start the server.
settle: 24s
gates:
  - sessions.lost >= 12
  # The old sessions last until one timeout after the restart. Until then their nodes mask the fault.
  - { check: dropout.never == 0, to: 16s }
  - { check: dropout.never == 0, from: 16s, name: after-old-sessions }
  - dropout.max < 3s
variants:
  broken: {
    set: { client.onExisting: adopt },
    expect: { fail: [after-old-sessions, dropout.max < 3s] },
  }
  fixed: { set: { client.onExisting: recreate } }
