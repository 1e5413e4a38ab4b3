# yaml-language-server: $schema=../scenario.schema.json
description: >-
  2,000 providers register within a second while 200 consumers watch. Then a quarter of them lose
  their sessions, a hundred are partitioned for longer than the session timeout, and twenty crash.
  It shows the cost of each: a storm uses CPU, a lost session removes a healthy provider, and a
  crashed one stays listed for a whole session timeout.
registry:
  type: zookeeper
  servers: 3
services: 20
client:
  preset: resilient
  sessionTimeout: 6s
providers:
  base: { count: 200 }
  surge: { count: 2000, autostart: false }
consumers:
  web: { count: 200, subscriptions: 3 }
timeline:
  # The gaps let a slow host finish each step before the next one starts.
  - { at: 1s, do: start, who: surge, over: 1s, name: storm }
  - { at: 17s, do: expire, who: surge, share: 25%, over: 4s, name: expiries }
  - { at: 29s, do: partition, who: surge, count: 100, for: 8s, name: cut }
  - { at: 43s, do: crash, who: base, count: 20, name: crashes }
gates:
  # The storm and the expiries are CPU-bound, so their durations measure the host. These gates
  # require only that every change arrives. Add a latency bound for your own hardware.
  - discovery.count >= 50000
  - discovery.never == 0
  - { check: dropout.count > 0, step: expiries }
  - { check: dropout.never == 0, step: expiries }
  # A client pings every 2 s, so its session expires 4 s to 6.75 s (the timeout plus 1.5 ticks) after
  # it stops sending. A provider that is partitioned for 8 s is thus unlisted for up to 4 s, plus a
  # connect timeout (2 s) and a backoff (1 s). The bounds leave a second or two for delivery.
  - { check: dropout.count > 0, step: cut }
  - { check: dropout.max < 9s, step: cut }
  - { check: removal.p50 > 3500ms, step: crashes }
  - { check: removal.max < 8s, step: crashes }
  - resurrection.count == 0
  - calls.failedShare < 1%
