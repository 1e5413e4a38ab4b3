# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Workers compete for a lock in the registry, and increment a shared counter while they hold it. It
  shows that Eureka provides no mutual exclusion, that even a correct lock has two holders once one
  is paused beyond its session timeout, and that only a fencing token then keeps the counter
  correct.
registry: { type: zookeeper, servers: 3 }
client: { sessionTimeout: 2s, maxBackoff: 250ms }
contenders:
  workers: { count: 20, lock: inventory, hold: 50ms }
timeline:
  - { at: 3s, do: stop, who: contenders }
gates:
  - lock.overlaps == 0
  - lock.lostUpdates == 0
  - lock.holds >= 10
variants:
  eureka:
    expect: { fail: [lock.overlaps == 0, lock.lostUpdates == 0] }
    set:
      registry: { type: eureka, servers: 1 }
      client: { lease: 2s, fullFetchEvery: never }
      timeline.0.at: 6s # A new server handles its first registrations slowly.
  zookeeper: {}
  zookeeper-paused:
    expect: { fail: [lock.overlaps == 0, lock.lostUpdates == 0] }
    set:
      # It starts alone and has a long hold, so it always holds the lock when it is paused.
      contenders.sleeper: &sleeper { count: 1, lock: inventory, hold: 2s }
      contenders.workers.autostart: false
      timeline: &long-pause
        - { at: 1s, do: start, who: workers }
        - { at: 1500ms, do: pause, who: sleeper, for: 4s }
  zookeeper-fenced:
    set:
      contenders.sleeper: *sleeper
      contenders.sleeper.fencing: true
      contenders.workers.autostart: false
      contenders.workers.fencing: true
      timeline: *long-pause
      gates:
        - lock.overlaps > 0
        - lock.refused == 1
        - lock.lostUpdates == 0
