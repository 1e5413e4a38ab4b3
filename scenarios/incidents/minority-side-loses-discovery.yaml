# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A zone is partitioned with one of three servers, and a new consumer starts there. Its providers
  are in the same zone and healthy, but a ZooKeeper server without a quorum lists none. Based on an
  argument rather than one outage, Knewton's "Eureka! Why You Shouldn't Use ZooKeeper for Service
  Discovery":
  https://medium.com/knerd/eureka-why-you-shouldnt-use-zookeeper-for-service-discovery-4932c5c7e764
registry: { type: zookeeper, servers: 3 }
providers:
  local: { count: 10, servers: server-1 }
consumers:
  newcomers: { count: 2, servers: server-1, autostart: false }
timeline:
  - { at: 0s, do: partition, sides: [[local, newcomers, server-1], [server-2, server-3]], for: 18s }
  - { at: 8s, do: start, who: newcomers }
settle: 90s
gates:
  - bootstrap.max < 8s
variants:
  broken: { set: { registry.type: zookeeper }, expect: { fail: [bootstrap.max < 8s] } }
  fixed: { set: { registry.type: eureka } }
