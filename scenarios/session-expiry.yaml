# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Healthy providers lose their sessions in three ways: a forced expiry, a long pause and a long
  partition. It shows that each removes the provider until it registers again, and that a partition
  well under the session timeout has no effect.
registry: { type: zookeeper, servers: 3 }
services: 5
client: { sessionTimeout: 6s }
providers:
  app: { count: 200 }
consumers:
  web: { count: 30, subscriptions: 2 }
timeline:
  - { at: 1s, do: partition, who: app, share: 25%, for: 1500ms, name: blip }
  - { at: 4s, do: expire, who: app, share: 25%, name: closed }
  - { at: 7s, do: pause, who: app, count: 20, for: 8s, name: long-gc }
  - { at: 7s, do: partition, who: app, count: 20, for: 9s, name: long-cut }
gates:
  - { check: dropout.count == 0, step: blip }
  - { check: dropout.max < 3s, step: closed }
  - { check: removal.max < 8s, step: long-gc }
  - { check: dropout.count > 0, step: long-cut }
  - { check: sessions.lost == 0, to: 7s }
