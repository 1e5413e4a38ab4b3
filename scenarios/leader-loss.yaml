# yaml-language-server: $schema=../scenario.schema.json
description: >-
  The leader is partitioned and later crashes, while providers start and stop. It shows that an
  unresponsive leader causes a much longer outage than a crashed one: nothing can register until the
  followers' syncLimit expires. Sessions survive both, but each election restarts their timers, so a
  provider that could not deregister stays listed for more than two session timeouts.
registry: { type: zookeeper, servers: 3 }
services: 5
client: { sessionTimeout: 8s }
providers:
  app: { count: 100 }
consumers:
  web: { count: 30, subscriptions: 2 }
timeline:
  - { at: 0s, do: churn, who: app, rate: 5/s, for: 16s, drain: 1s }
  - { at: 2s, do: partition, who: leader, for: 6s, name: cut }
  - { at: 12s, do: crash, who: leader, for: 3s, name: crash }
gates:
  - servers.elections >= 2
  - { check: servers.unavailable.seconds < 6, to: 12s }
  - { check: servers.unavailable.seconds < 4, from: 12s }
  - discovery.max < 12s
