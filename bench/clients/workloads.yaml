# yaml-language-server: $schema=../../scenario.schema.json
description: The benchmark's workloads, of 100,000 deliveries each. The peers execute the same schedules.
registry: { type: zookeeper, servers: 3 }
services: 10
client: { sessionTimeout: 15s, watch: children }
providers:
  app: { count: 2000, autostart: false }
consumers:
  web: { count: 500 }
timeline:
  - { at: 0s, do: start, who: app, over: 1s }
variants:
  storm: {}
  # Each provider is replaced once, so none is too short-lived for a slow client to see.
  churn:
    set:
      providers.app: { count: 1000 }
      timeline: [{ at: 0s, do: restart, who: app, over: 20s, downtime: 0s, address: new }]
  one-service:
    set: { services: 1, consumers.web.count: 50, timeline.0.over: 5s }
  etcd-storm:
    set:
      registry: { type: etcd, servers: 3 }
      # The peer renews every third of the lease too.
      client: { lease: 15s, renewEvery: 5s, timeout: 10s }
