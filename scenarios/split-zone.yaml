# yaml-language-server: $schema=../scenario.schema.json
description: >-
  One zone, with one of three servers, is partitioned from the other for longer than the session
  timeout. It shows that consumers on the minority side keep their views but receive no changes
  until the heal, while the majority continues and removes the minority's providers. When calls are
  blocked too, removing them is correct, and keeping them fails calls. After a heal that resets the
  connections, the partitioned server rejoins only when it next repeats its vote, seconds later.
registry: { type: zookeeper, servers: 3 }
services: 4
client: { sessionTimeout: 4s }
providers:
  east-app: { count: 40, servers: [server-1] }
  west-app: { count: 40, servers: [server-2, server-3] }
  west-new: { count: 20, servers: [server-2, server-3], autostart: false }
consumers:
  east: { count: 20, servers: [server-1] }
  west: { count: 20, servers: [server-2, server-3] }
timeline:
  - name: split
    at: 1s
    do: partition
    sides: [[east, east-app, server-1], [west, west-app, west-new, server-2, server-3]]
    for: 10s
  - { at: 7s, do: start, who: west-new, name: deploy }
gates:
  - { check: discovery.max < 2s, step: deploy, consumers: west }
  - { check: discovery.p50 > 4s, step: deploy, consumers: east }
  - calls.failed == 0
  - convergence < 3500ms
variants:
  release: {}
  reset:
    set: { timeline.split.heal: reset, gates.3: convergence > 3500ms }
  cuts-all:
    set:
      timeline.split.cuts: all
      gates:
        - { check: calls.failed == 0, consumers: west, from: 9s, to: 11s }
        - { check: calls.failedShare > 10%, consumers: east, from: 9s, to: 11s }
        - { check: dropout.count == 0, to: 11s }
