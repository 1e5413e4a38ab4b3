# yaml-language-server: $schema=rollcall.schema.json
description: A rolling deploy, a partition and some crashes, while consumers watch.

registry:
  type: zookeeper
  # servers: 1 # Rollcall starts them, on this machine
  # connect: [localhost:2181] # or uses an existing cluster

services: [orders, payments] # or a count

client:
  preset: resilient # client behaviour; any of the preset's settings can be overridden here

providers:
  app: { count: 40 } # distributed round-robin across the services

consumers:
  web: { count: 10, subscriptions: 2 } # each watches two services

# Time 0 is when all of these have started, and every consumer's view is correct.
timeline:
  - { at: 1s, do: restart, who: app, order: start-first, batch: 25%, drain: 2s, name: deploy }
  - { at: 12s, do: partition, who: web, share: 50%, for: 2s, name: cut }
  - { at: 16s, do: crash, who: app, count: 4, name: crashes }

# The exit code is 1 if a gate fails. Every run also checks that no view stays stale.
gates:
  - { check: discovery.p99 < 15s, step: deploy } # latency until a new provider is listed
  - { check: removal.max < 60s, step: crashes } # latency until a crashed one is removed
  - calls.failedShare < 10% # the error rate of modelled calls, each with one retry

# Variants run the same scenario with other settings, and are compared on one page.
# variants:
#   resilient: {}
#   naive: { set: { client.preset: naive } }
