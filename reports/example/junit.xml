<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rollcall" tests="5" failures="2" errors="0">
  <testsuite name="deploy" tests="5" failures="2" errors="0" skipped="0" time="25.186">
    <testcase classname="deploy" name="discovery.p99 &lt; 3s">
      <system-out>204 ms</system-out>
    </testcase>
    <testcase classname="deploy" name="removal.max &lt; 6s (step: crashes)">
      <system-out>2.91 s</system-out>
    </testcase>
    <testcase classname="deploy" name="dropout.max &lt; 5s (step: expiry)">
      <failure message="The gate failed: never">The gate failed: never
6 live providers of group legacy dropped out of every view and never returned, starting at 12.1 s, after step 2 (expiry) at 12 s. Related: 10 consumers of group web dropped 26 live providers of groups app and legacy for up to 13.1 s.
2 calls by 2 consumers of group web failed on dead endpoints, from 15.7 s to 16.8 s, after step 3 (crashes) at 15 s. Related: removal latency reached 2.91 s for 10 consumers of group web and 4 providers of group app, starting at 15 s.
The servers were unavailable for writes for 693 ms, from 7 s to 7.69 s, after step 1 (leader) at 7 s. Related: an election made server-2 the leader, at 7.69 s.
Clients retried 194 connection attempts.</failure>
    </testcase>
    <testcase classname="deploy" name="staleness.never == 0">
      <failure message="The gate failed: 60 (did not converge: 60 entries are stale)">The gate failed: 60 (did not converge: 60 entries are stale)
6 live providers of group legacy dropped out of every view and never returned, starting at 12.1 s, after step 2 (expiry) at 12 s. Related: 10 consumers of group web dropped 26 live providers of groups app and legacy for up to 13.1 s.
2 calls by 2 consumers of group web failed on dead endpoints, from 15.7 s to 16.8 s, after step 3 (crashes) at 15 s. Related: removal latency reached 2.91 s for 10 consumers of group web and 4 providers of group app, starting at 15 s.
The servers were unavailable for writes for 693 ms, from 7 s to 7.69 s, after step 1 (leader) at 7 s. Related: an election made server-2 the leader, at 7.69 s.
Clients retried 194 connection attempts.</failure>
    </testcase>
    <testcase classname="deploy" name="servers.deaths == 0">
      <system-out>0</system-out>
    </testcase>
  </testsuite>
</testsuites>
