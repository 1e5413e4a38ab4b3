# yaml-language-server: $schema=../scenario.schema.json
description: >-
  A series of faults on a Kafka bus, while providers start and stop. It shows that without the bus
  views become stale but lose no provider, and that the system recovers from each fault without
  intervention.
registry: { type: kafka, servers: 3, centres: 2, heap: 256MB }
services: 4
client: { lease: 6s }
providers:
  steady: { count: 40 }
  busy: { count: 20 }
  sleepy: { count: 4 }
  late: { count: 4 }
consumers:
  web: { count: 10, subscriptions: 2 }
timeline:
  - { at: 0s, do: churn, who: busy, rate: 2/s, for: 46s }
  - { at: 0s, do: pause, who: sleepy, for: 8s, name: pause }
  - { at: 0s, do: skew, who: late, by: -1h }
  - { at: 1s, do: restart, who: late, name: clock-back }
  - { at: 2s, do: crash, who: centre-1, for: 2s, name: centre-crash }
  - { at: 6s, do: restart, who: centre-2, wipe: true, downtime: 0s, name: centre-empty }
  - { at: 9s, do: partition, sides: [centre-1, servers], for: 8s, name: centre-cut }
  - { at: 20s, do: crash, who: leader, for: 6s, name: broker-crash }
  - { at: 38s, do: crash, who: servers, for: 7s, name: bus-lost }
  - { at: 40s, do: publish, key: timeout, value: 250ms }
settle: 90s
gates:
  - { check: dropout.count == 0, providers: steady }
  - { check: staleness.max < 3s, providers: late }
  - { check: staleness.max < 9s, to: 19s }
  - { check: staleness.max < 17s, from: 20s, to: 37s }
  - config.never == 0
  - servers.unavailable.seconds > 7
