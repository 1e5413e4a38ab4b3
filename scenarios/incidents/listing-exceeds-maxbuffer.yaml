# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  A listing exceeds the client's packet limit, so a new consumer reconnects forever and discovers no
  provider. 110 URLs of 10 kB exceed the Java client's default limit; the server sends the response
  regardless. The report gives no sizes.
  https://github.com/apache/dubbo/issues/8622
registry: { type: zookeeper, servers: 1, config: { tickTime: 200 } }
services: [large, small]
client: { preset: dubbo, sessionTimeout: 2s, maxBackoff: 200ms, recoveryDelay: 0s, spacing: 0s }
providers:
  many: { count: 110, services: large, payload: 10kB }
  few: { count: 2, services: small, payload: 10kB }
consumers:
  of-large: { count: 1, services: large, autostart: false }
  of-small: { count: 1, services: small, autostart: false }
timeline:
  - { at: 0s, do: start, who: consumers }
settle: 5s
gates:
  - sessions.lost == 0
  - { check: bootstrap.never == 0, consumers: of-small }
  - { check: bootstrap.never == 0, consumers: of-large, name: large-listing }
variants:
  broken: { set: { client.packetLimit: 1048575B }, expect: { fail: [large-listing] } }
  fixed: { set: { client.packetLimit: 4MB } }
