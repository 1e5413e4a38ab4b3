# yaml-language-server: $schema=../scenario.schema.json
description: >-
  The whole fleet crashes at once, as in a power failure, and restarts three seconds later. It shows
  that on the same addresses new sessions take over the old entries and views are correct from the
  first read, while on new addresses half of every view is stale for a session timeout.
registry: { type: zookeeper, servers: 3 }
services: 10
client: { sessionTimeout: 10s }
providers:
  app: { count: 400, subscriptions: 1 }
timeline:
  - { at: 1s, do: restart, who: app, how: crash, downtime: 3s, name: power-cut }
gates:
  - bootstrap.max < 15s
  - { check: ghost.seconds == 0, from: 5s }
variants:
  same-addresses: {}
  new-addresses:
    set: { timeline.power-cut.address: new }
    expect: { fail: [ghost.seconds == 0] }
