# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  Providers restart, and their deregistrations reach the bus after their new registrations, so
  readers that rely on log order remove them. A centre that starts after compaction must list them
  too. Reported for Kafka Connect's task status, so discovery is an analogy:
  https://github.com/apache/kafka/pull/13453
registry:
  type: kafka
  servers: 1
  centres: 3
  heap: 256MB
  centre: { busTimeout: 5s }
  config: { log.roll.ms: 300, log.cleaner.backoff.ms: 200, log.cleaner.min.cleanable.ratio: 0.001 }
client: { version: timestamp, lease: 5s, renewEvery: 1s, timeout: 1s, refreshEvery: 1s }
providers:
  # Half of them deregister through the slow centre, and all register again through the other.
  app: { count: 20, servers: [centre-1, centre-2] }
consumers:
  web: { count: 2, servers: centre-2 }
  fresh: { count: 2, servers: centre-3, autostart: false }
timeline:
  - { at: 0s, do: crash, who: centre-3, for: 8s }
  - { at: 0s, do: delay, sides: [centre-1, servers], direction: outbound, by: 2500ms, for: 3s }
  - { at: 100ms, do: restart, who: app, downtime: 400ms }
  - { at: 400ms, do: partition, sides: [app, centre-1] }
  - { at: 9s, do: start, who: fresh }
settle: 18s
gates:
  - { check: dropout.count == 0, consumers: web }
  - { check: bootstrap.never == 0, consumers: fresh }
variants:
  broken: {
    set: { registry.centre.applies: all },
    expect: { fail: [dropout.count == 0, bootstrap.never == 0] },
  }
  fixed: { set: { registry.centre.applies: newer } }
