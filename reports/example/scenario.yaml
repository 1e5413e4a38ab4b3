description: A rolling deploy, the loss of the leader, and then an expiry that
  the legacy group does not survive.
seed: 1
registry:
  servers: 3
  version: 3.10.0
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
  - payments
client:
  sessionTimeout: 3s
  layout: address
  folders: ensure
  onExisting: take-over
  onNodeLoss: restore
  watch: children
  onDataChange: read
  onDeletion: verify
  debounce: 0s
  spacing: 0s
  whileSubscribing: hold
  emptyProtection: 0s
  onReconnect: read
  onExpiry: renew
  giveUp: silent
  recoveryDelay: 0s
  redial: backoff
  backoff: 100ms
  maxBackoff: 1s
  packetLimit: 1048575B
  preset: resilient
providers:
  app:
    count: 40
    autostart: true
    payload: 0B
    subscriptions: 0
    weight: 100
    metadata: {}
  legacy:
    count: 12
    autostart: true
    payload: 0B
    client:
      onExpiry: nothing
    subscriptions: 0
    weight: 100
    metadata: {}
consumers:
  web:
    count: 10
    autostart: true
    payload: 0B
    subscriptions: 2
contenders: {}
timeline:
  - at: 1s
    do: restart
    name: deploy
    who: app
    how: stop
    drain: 1s
    downtime: 1s
    batch: 50%
    order: start-first
    overlap: 1s
    wipe: false
  - at: 7s
    do: crash
    name: leader
    who: leader
    for: 3s
  - at: 12s
    do: expire
    name: expiry
    share: 50%
    who: providers
  - at: 15s
    do: crash
    name: crashes
    count: 4
    who: app
warmup: 60s
settle: 10s
gates:
  - discovery.p99 < 3s
  - check: removal.max < 6s
    step: crashes
  - check: dropout.max < 5s
    step: expiry
calls:
  rate: 10/s
  retries: 1
maxLag: 500ms
