# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Two of three servers are down for eight seconds, during which some providers start and some crash.
  It shows that without a quorum nothing changes and nothing expires: consumers use their cached
  views, and crashed providers stay listed for a whole session timeout after the quorum is restored.
registry: { type: zookeeper, servers: 3 }
services: 5
client: { sessionTimeout: 4s }
providers:
  app: { count: 100 }
  late: { count: 20, autostart: false }
consumers:
  web: { count: 30, subscriptions: 2 }
timeline:
  - { at: 1s, do: crash, who: servers, count: 2, for: 8s, name: outage }
  - { at: 3s, do: start, who: late }
  - { at: 3s, do: crash, who: app, count: 10 }
gates:
  - servers.unavailable.seconds >= 8
  - discovery.p50 > 6s
  - removal.p50 > 10s
  # A session timeout after the restart, at least. An upper bound would measure the JVMs' start-up.
  - convergence > 4s
  - calls.failedShare < 2%
