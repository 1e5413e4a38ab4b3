# Save as .github/workflows/rollcall.yml, in a repository that has Rollcall in rollcall/ (as a
# submodule, say) and its own scenarios in scenarios/.
name: Rollcall
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  discovery:
    runs-on: ubuntu-latest
    container: maven:3.10-eclipse-temurin-25
    timeout-minutes: 30
    env:
      ROLLCALL: deno run -A rollcall/src/cli/main.ts
    steps:
      - run: apt-get update -qq && apt-get install -y -qq procps unzip
      - uses: actions/checkout@v7
        with: { submodules: true }
      - uses: denoland/setup-deno@v2
        with: { deno-version: v2.x }

      - name: Cache the servers' jars
        uses: actions/cache@v6
        with:
          path: |
            ~/.cache/rollcall
            ~/.cache/deno
          key: jars-${{ runner.os }}-${{ hashFiles('rollcall/deno.lock', 'rollcall/src/registries/**', 'scenarios/**') }}
          restore-keys: jars-${{ runner.os }}-

      - name: Run the scenarios
        run: $ROLLCALL scenario hello storm --repeat 3 --out reports/now

      - name: Fetch the last runs that passed on main
        id: baseline
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v6
        with:
          path: reports/baseline
          key: baseline-${{ github.event.pull_request.base.sha }}
          restore-keys: baseline-
      - name: Compare with them
        if: steps.baseline.outputs.cache-matched-key != ''
        run: $ROLLCALL compare reports/baseline reports/now --out reports/compared

      - name: Make these runs the baseline
        if: github.event_name == 'push'
        run: cp -r reports/now reports/baseline
      - if: github.event_name == 'push'
        uses: actions/cache/save@v6
        with:
          path: reports/baseline
          key: baseline-${{ github.sha }}

      - name: Write the job summary
        if: always()
        run: |
          for file in reports/now/summary.md reports/compared/summary.md; do
            if [ -f "$file" ]; then cat "$file" >> "$GITHUB_STEP_SUMMARY"; fi
          done
      # GitHub has no view of JUnit files. An action that adds one can read reports/now/junit.xml.
      - name: Upload the HTML reports, junit.xml and the histories
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: rollcall
          path: reports
