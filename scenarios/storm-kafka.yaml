# yaml-language-server: $schema=../scenario.schema.json
description: >-
  The storm on a Kafka bus: 2,000 providers register within a second at two centres while 200
  consumers watch. Then a new setting is published, a centre crashes, and twenty providers crash. It
  shows that batching absorbs a storm, and that losing a centre removes no provider.
registry:
  type: kafka
  servers: 3
  centres: 2
services: 20
client:
  preset: resilient
  lease: 6s
providers:
  base: { count: 200 }
  surge: { count: 2000, autostart: false }
consumers:
  web: { count: 200, subscriptions: 3 }
timeline:
  # The gaps let a slow host finish each step before the next one starts.
  - { at: 1s, do: start, who: surge, over: 1s, name: storm }
  - { at: 10s, do: publish, key: timeout, value: 250ms }
  - { at: 13s, do: crash, who: centre-1, for: 2s, name: centre }
  - { at: 21s, do: crash, who: base, count: 20, name: crashes }
gates:
  # The storm is CPU-bound, so a bound on its duration would measure the host.
  - discovery.count >= 50000
  - discovery.never == 0
  # A value is pushed, so it arrives within the 2 s between two lease renewals.
  - config.max < 2s
  - dropout.count == 0
  # The lease of 6 s, and 2 s for the expiry check and the push.
  - { check: removal.max < 8s, step: crashes }
  - resurrection.count == 0
  - calls.failedShare < 1%
