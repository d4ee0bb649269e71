# docker build -t claude-vitals:0.2.0 .
ARG NODE_IMAGE=node:24.24.0-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY src src
RUN npm run build
RUN npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE}
# Node.js does not reap orphans, so it must not be process 1.
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/claude-vitals
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
COPY package.json LICENSE ./
COPY proto proto
COPY docs/guides/runbook.md docs/guides/
RUN chmod +x dist/cli/main.js && ln -s /opt/claude-vitals/dist/cli/main.js /usr/local/bin/claude-vitals
RUN install -d -o 1000 -g 1000 /var/lib/claude-vitals

# The data sits one level inside the volume: the sidecar keeps its directory private, and cannot own a mount point.
# Ingest stays on loopback until VITALS_HTTP_ADDR says otherwise.
ENV VITALS_DATA_DIR=/var/lib/claude-vitals/data VITALS_OPS_ADDR=0.0.0.0:9464
# A small young heap and one allocator arena keep a sidecar near 128 MiB. A running process can set neither.
ENV NODE_OPTIONS=--max-semi-space-size=8 MALLOC_ARENA_MAX=1
# Nothing else is written, so the root file system may be read-only.
VOLUME /var/lib/claude-vitals
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 4317 4318 9464
HEALTHCHECK --interval=30s --timeout=5s --start-period=15s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.VITALS_OPS_ADDR.split(':').pop()}/readyz`).then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "claude-vitals"]
CMD ["serve"]
