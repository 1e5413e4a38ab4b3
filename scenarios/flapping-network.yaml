# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Half of the providers are partitioned for 2.5 s of every 5 s. It shows that the session timeout
  must exceed the longest outage by a margin: a long timeout survives every flap, and a short one
  removes healthy providers each time.
registry: { type: zookeeper, servers: 3 }
services: 5
client: { sessionTimeout: 9s }
providers:
  steady: { count: 50 }
  flaky: { count: 50 }
consumers:
  web: { count: 30, subscriptions: 2 }
timeline:
  - { at: 1s, do: partition, who: flaky, for: 2500ms, heal: reset, repeat: { every: 5s, times: 3 } }
gates:
  - dropout.count == 0
  - sessions.lost == 0
variants:
  long-session: {}
  short-session:
    set: { client.sessionTimeout: 2s }
    expect: { fail: [dropout.count == 0, sessions.lost == 0] }
