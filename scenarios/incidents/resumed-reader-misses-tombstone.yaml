# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A centre resumes at its saved offset after compaction has purged a tombstone, and lists the dead
  provider forever, with no error. Reported for Kafka Streams' state stores, so discovery is an
  analogy:
  https://github.com/apache/kafka/pull/21566
registry:
  type: kafka
  servers: 1
  heap: 256MB
  centre: { forgetAfter: 500ms, busTimeout: 1500ms }
  config:
    log.roll.ms: 300
    log.cleaner.backoff.ms: 200
    log.cleaner.min.cleanable.ratio: 0.001
    log.cleaner.delete.retention.ms: 500
client: { lease: 2s, renewEvery: 500ms, timeout: 1s, refreshEvery: 1s, maxBackoff: 250ms }
providers:
  app: { count: 4, servers: centre-2 }
consumers:
  behind: { count: 2, servers: centre-1 }
  current: { count: 2, servers: centre-2 }
timeline:
  # A reset, so that no fetch that was held can still deliver the removal.
  - { at: 0s, do: partition, sides: [centre-1, servers], for: 8s, heal: reset }
  - { at: 500ms, do: stop, who: app, count: 1 }
settle: 12s
gates:
  - { check: removal.never == 0, consumers: behind, name: resumed-centre }
  - { check: removal.never == 0, consumers: current }
variants:
  broken: { set: { registry.centre.resumeFrom: offset }, expect: { fail: [resumed-centre] } }
  fixed: { set: { registry.centre.resumeFrom: start } }
