# yaml-language-server: $schema=../scenario.schema.json
description: >-
  Providers start one by one while some consumers have 100 ms of one-way latency and some have low
  bandwidth. It shows that the latency counts five times with child watches (the event, then two
  round trips) and three times with a recursive watch, and that listings are what saturate a
  low-bandwidth link.
registry: { type: zookeeper, servers: 3 }
services: 1
providers:
  base: { count: 200 }
  new: { count: 10, autostart: false }
consumers:
  near: { count: 10 }
  far: { count: 10 }
  far-recursive: { count: 10, client: { watch: recursive } }
  thin: { count: 10 }
timeline:
  - { at: 0s, do: delay, who: [far, far-recursive], by: 100ms, jitter: 5ms, name: distance }
  - { at: 0s, do: throttle, who: thin, rate: 10kB/s }
  - { at: 1s, do: start, who: new, over: 10s }
gates:
  - { check: discovery.p50 < 200ms, consumers: near }
  - { check: discovery.p50 > 480ms, consumers: far }
  - { check: discovery.p50 < 480ms, consumers: far-recursive }
  - { check: discovery.p50 > 350ms, consumers: thin }
  - discovery.max < 3s
