# yaml-language-server: $schema=../../scenario.schema.json
description: One point of the sweep, which sets the size of the surge.
registry: { type: zookeeper }
services: 20
providers:
  base: { count: 1000 }
  surge: { count: 2000, autostart: false }
consumers:
  web: { count: 200, subscriptions: 3 }
timeline:
  - { at: 2s, do: start, who: surge, over: 2s }
gates:
  - discovery.p99 < 3s
  - dropout.count == 0
variants:
  # On both, a write counts once two of three servers have it, and neither waits for the disk.
  zookeeper:
    set:
      registry: { type: zookeeper, servers: 3, config: { forceSync: no } }
      # The fastest found: data in node names, so that nothing is read, and one listing a second.
      client:
        sessionTimeout: 10s
        layout: dubbo
        debounce: 1s
        onNodeLoss: ignore
        onDataChange: ignore
  kafka:
    set:
      registry: { type: kafka, servers: 3, centres: 2, centre: { linger: 100ms, pushEvery: 500ms } }
      client: { lease: 10s, renewEvery: 3300ms, timeout: 3300ms }
