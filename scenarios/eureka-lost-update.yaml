# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Two Eureka peers are partitioned for longer than they queue changes for each other, while
  providers on one side change their weight or stop. It shows that peers do not catch up after a
  partition. A lost cancel leaves a stale entry until its lease expires. A lost metadata update is
  never repaired, because it does not change the timestamp that heartbeats compare. The control
  registers again instead, and queues cancels for longer than the partition.
registry:
  type: eureka
  servers: 2
  # 30 s by default. Scaled down with the other timers, so that a short partition outlasts it.
  config: { eureka.server.max-time-for-replication: 1000 }
client: { preset: resilient, lease: 6s, update: metadata }
providers:
  changing: { count: 5, servers: [server-1] }
  leaving: { count: 5, servers: [server-1] }
consumers:
  near: { count: 2, servers: [server-1] }
  far: { count: 2, servers: [server-2] }
timeline:
  - { at: 2s, do: partition, sides: [server-1, server-2], for: 4s, heal: reset, name: cut }
  - { at: 2500ms, do: update, who: changing, weight: 10, name: updates }
  - { at: 2500ms, do: stop, who: leaving, name: stops }
settle: 20s
gates:
  - { check: staleness.max < 4s, consumers: near }
  - { check: update.max < 9s, consumers: far }
  - { check: removal.max < 9s, consumers: far }
variants:
  lost: { expect: { fail: [update.max < 9s, removal.max < 9s] } }
  repaired:
    set: { client.update: register, registry.config.eureka.server.max-time-for-replication: 30000 }
