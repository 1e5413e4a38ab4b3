# Runs shards against an existing cluster, so it needs no Java. Build it in Rollcall's root directory.
FROM denoland/deno:2.9.11
WORKDIR /opt/rollcall
COPY deno.json deno.lock package.json mod.ts ./
COPY bin bin
COPY src src
COPY scenarios scenarios
RUN deno install --frozen && chown -R deno "$DENO_DIR" \
  && ln -s /opt/rollcall/bin/rollcall /usr/local/bin/rollcall
USER deno
ENTRYPOINT ["rollcall"]
