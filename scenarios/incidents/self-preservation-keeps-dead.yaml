# yaml-language-server: $schema=../../scenario.schema.json
description: >-
  Six of twenty Eureka providers crash and are replaced immediately. Both the crashed providers and
  their successors count towards the renewals that the server expects, so it stops evicting
  permanently. Renewals are counted per whole minute, so the run takes over two minutes:
  https://github.com/spring-cloud/spring-cloud-netflix/issues/2407
registry:
  type: eureka
  servers: 1
  config: { eureka.server.renewal-percent-threshold: 0.85 }
providers:
  app: { count: 20 }
consumers:
  web: { count: 2 }
timeline:
  - { at: 2s, do: restart, who: app, count: 6, how: crash, address: new, downtime: 0s }
settle: 125s
gates:
  - removal.never == 0
  - discovery.max < 5s
variants:
  broken: {
    set: { registry.config.eureka.server.enable-self-preservation: true },
    expect: { fail: [removal.never == 0] },
  }
  fixed: { set: { registry.config.eureka.server.enable-self-preservation: false } }
