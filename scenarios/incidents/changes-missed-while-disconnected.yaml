# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A persistent watch replays no events, so a consumer misses changes made during a short
  disconnection. Its session survives, and its watch works again afterwards.
  https://github.com/apache/pulsar/issues/20405
registry: { type: zookeeper, servers: 1, config: { tickTime: 200 } }
client: { watch: recursive, sessionTimeout: 3s, maxBackoff: 100ms }
providers:
  leaving: { count: 1 }
  joining: { count: 1, autostart: false }
  later: { count: 1, autostart: false }
consumers:
  web: { count: 2 }
timeline:
  - { at: 0s, do: partition, who: web, for: 1s, heal: reset }
  - { at: 100ms, do: stop, who: leaving }
  - { at: 100ms, do: start, who: joining }
  - { at: 2s, do: start, who: later }
settle: 8s
gates:
  - sessions.lost == 0
  - { check: discovery.never == 0, providers: later }
  - { check: discovery.max < 2s, providers: joining }
  - { check: removal.max < 2s, providers: leaving }
variants:
  broken: {
    set: { client.onReconnect: nothing },
    expect: { fail: [discovery.max < 2s, removal.max < 2s] },
  }
  fixed: { set: { client.onReconnect: read } }
