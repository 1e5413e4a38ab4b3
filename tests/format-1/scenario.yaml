description: A little of everything, recorded in format 1.
seed: 1
registry:
  servers: 3
  version: 3.9.6
  heap: 512MB
  jit: quick
  config:
    tickTime: 500
    initLimit: 20
    syncLimit: 5
    minSessionTimeout: 1
    maxSessionTimeout: 2147483647
    maxClientCnxns: 0
    clientPortListenBacklog: 4096
  type: zookeeper
  proxy: auto
services:
  - orders
client:
  sessionTimeout: 2s
  watch: children
  backoff: 100ms
  maxBackoff: 1s
  packetLimit: 1048575B
  preset: resilient
providers:
  app:
    count: 4
    autostart: true
    payload: 0B
    subscriptions: 0
    weight: 100
    metadata: {}
consumers:
  web:
    count: 2
    autostart: true
    payload: 0B
    subscriptions: 1
timeline:
  - at: 0s
    do: update
    count: 1
    who: app
    weight: 10
  - at: 200ms
    do: restart
    count: 1
    who: app
    how: stop
    drain: 100ms
    downtime: 100ms
    address: new
    order: stop-first
    overlap: 1s
    wipe: false
  - at: 600ms
    do: expire
    count: 1
    who: app
  - at: 1s
    do: pause
    count: 1
    who: web
    for: 200ms
  - at: 1500ms
    do: partition
    name: cut
    count: 1
    who: app
    direction: both
    for: 300ms
    cuts: all
    heal: release
  - at: 2s
    do: crash
    who: leader
    for: 1s
warmup: 60s
settle: 30s
gates:
  - update.max < 1s
  - check: staleness.max < 100ms
    step: cut
    per: consumer
calls:
  rate: 10/s
  retries: 1
maxLag: 500ms
