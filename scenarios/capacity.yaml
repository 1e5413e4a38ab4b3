# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Finds how many providers with 50 kB of metadata each fit a ZooKeeper server with a 48 MB heap. Run
  it with the capacity command, which increases the surge until the server runs out of memory. It
  shows that a registration takes several times its size in heap.
registry: { type: zookeeper, servers: 1, heap: 48MB, config: { tickTime: 200 } }
services: 10
client: { sessionTimeout: 3s, maxBackoff: 500ms }
providers:
  surge: { count: 50, autostart: false, payload: 50kB }
consumers:
  web: { count: 10 }
timeline:
  - { at: 0s, do: start, who: surge, over: 2s }
settle: 8s
gates:
  - discovery.p99 < 3s
capacity: { vary: providers.surge.count, from: 50, to: 2000, production: 100 }
