# yaml-language-server: $schema=../scenario.schema.json
description: >-
  One fleet goes through a storm, a rolling deploy and crashes on ZooKeeper, etcd, the Kafka bus,
  Eureka and DNS. It shows that push or polling determines discovery latency, and that timeouts
  determine how soon a crashed provider is removed.
registry: { type: zookeeper, servers: 3 }
services: 10
providers:
  base: { count: 100 }
  # The most that three Eureka peers, which replicate every heartbeat, sustain on two cores.
  surge: { count: 400, autostart: false }
consumers:
  web: { count: 100, subscriptions: 2 }
timeline:
  - { at: 0s, do: start, who: surge, over: 1s, name: storm }
  - at: 8s
    do: restart
    who: base
    order: start-first
    address: new
    batch: 25%
    every: 2s
    drain: 1s
    name: deploy
  - { at: 22s, do: crash, who: surge, count: 40, over: 2s, name: crashes }
gates:
  # The storm is CPU-bound, so a bound on its duration would measure the host.
  - { check: discovery.never == 0, step: storm }
  # A deregistration propagates within one timeout of 6 s, and a crash within two.
  - { check: removal.p99 < 6s, step: deploy }
  - { check: removal.max < 12s, step: crashes }
  - calls.failedShare < 1%
variants:
  # Each registry gets a heartbeat every 2 s, and expires a provider after about 6 s.
  zookeeper:
    set: { client.sessionTimeout: 6s }
  etcd:
    set: { registry.type: etcd, client.lease: 6s, client.renewEvery: 2s }
  kafka:
    set: { registry.type: kafka, client.lease: 6s }
  eureka:
    set: { registry.type: eureka, client.heartbeat: 2s, client.lease: 3s } # Lasts 2 x 3 s.
  dns:
    set: { registry: { type: dns }, client: { ttl: 2s, checkEvery: 2s, checkFailures: 2 } }
  # DNS without a health checker, which never detects the crashes.
  plain-dns:
    set: { registry: { type: dns }, client: { ttl: 2s, healthCheck: false }, settle: 10s }
    expect: { fail: [removal.max < 12s] }
