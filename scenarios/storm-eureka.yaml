# yaml-language-server: $schema=../scenario.schema.json
description: >-
  500 providers register with Eureka within two seconds while 100 consumers poll. Then some are
  evicted, some stop and some crash. It shows that nothing is pushed: each change waits for
  replication, a cache and the next fetch, and a crashed provider stays listed for twice its lease.
registry: { type: eureka, servers: 2 }
services: 20
client: { preset: resilient }
providers:
  base: { count: 100 }
  surge: { count: 500, autostart: false }
consumers:
  web: { count: 100, subscriptions: 3 }
timeline:
  # The gap after the storm lets a slow host finish it before the next step starts.
  - { at: 1s, do: start, who: surge, over: 2s, name: storm }
  - { at: 18s, do: evict, who: surge, share: 10%, over: 1s, name: evictions }
  - { at: 23s, do: crash, who: base, count: 20, name: crashes }
  - { at: 25s, do: stop, who: base, count: 20, name: stops }
gates:
  # The storm is CPU-bound, so an upper bound on its duration would measure the host. The lower
  # bound is the mean wait for a fetch, which comes once a second.
  - discovery.count >= 7000
  - discovery.never == 0
  - discovery.p50 > 500ms
  # A change takes up to 2 s: replication (500 ms), the cache (500 ms) and a fetch (1 s). A crash
  # first takes 5 s to 6.5 s: twice the lease of 3 s since the last heartbeat, and an eviction pass.
  - { check: removal.p50 < 4s, step: stops }
  - { check: removal.p50 > 4s, step: crashes }
  - { check: removal.max < 12s, step: crashes }
  - calls.failedShare < 1%
