# yaml-language-server: $schema=../scenario.schema.json
description: >-
  One fleet goes through a registration storm, crashes and a partition between servers, on each
  registry. It shows the trade-off: while its servers cannot agree, a consistent registry returns
  nothing to a new consumer, and an available one returns its last known state.
registry: { type: zookeeper, servers: 3 }
services: 10
providers:
  base: { count: 100 }
  # The most that three Eureka peers, which replicate every heartbeat, sustain on two cores.
  surge: { count: 400, autostart: false }
  stragglers: { count: 2, autostart: false }
consumers:
  web: { count: 100, subscriptions: 2 }
  newcomers: { count: 10, subscriptions: 2, autostart: false }
timeline:
  - { at: 0s, do: start, who: surge, over: 1s, name: storm }
  # The gap lets a slow host finish the storm first.
  - { at: 12s, do: crash, who: base, count: 10, name: crashes }
  - { at: 20s, do: partition, sides: [server-1, server-2, server-3], for: 10s, name: split }
  - { at: 24s, do: start, who: newcomers, name: newcomers }
  - { at: 25s, do: start, who: stragglers, name: stragglers }
settle: 90s
gates:
  # The storm is CPU-bound, so a bound on its duration would measure the host.
  - { check: discovery.never == 0, step: storm }
  # Twice the timeout of 6 s.
  - { check: removal.max < 12s, step: crashes }
  - { check: discovery.max < 30s, step: stragglers }
  - { check: bootstrap.max < 30s, step: newcomers }
  - { check: calls.failedShare < 0.1%, consumers: web, from: 20s, to: 30s }
variants:
  # Each registry gets a heartbeat every 2 s, and expires a provider after about 6 s.
  zookeeper:
    set: { client.sessionTimeout: 6s }
  kafka:
    set: { registry.type: kafka, client.lease: 6s }
  eureka:
    set: { registry.type: eureka, client.heartbeat: 2s, client.lease: 3s } # Lasts 2 x 3 s.
