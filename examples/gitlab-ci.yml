# Add to .gitlab-ci.yml, in a repository that has Rollcall in rollcall/ (as a submodule, say) and
# its own scenarios in scenarios/.
discovery:
  image: maven:3.10-eclipse-temurin-25
  timeout: 30m
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    # GitLab caches only what is inside the project directory.
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache
  cache:
    key: rollcall
    paths: [.cache/rollcall, .cache/deno]
    when: always
  before_script:
    - export DENO_DIR="$XDG_CACHE_HOME/deno"
    - apt-get update -qq
    - apt-get install -y -qq procps unzip
    - curl -fsSL https://deno.land/install.sh | DENO_INSTALL=/usr/local sh
  script:
    - deno run -A rollcall/src/cli/main.ts scenario hello storm --repeat 3 --out reports/now
  artifacts:
    when: always
    expire_in: 30 days
    expose_as: Rollcall report
    paths: [reports/now/]
    reports:
      # Only the top-level file: it has the gates of every run below it.
      junit: reports/now/junit.xml
