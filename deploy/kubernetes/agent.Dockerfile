# The examples' agent: Claude Code and the GitHub CLI beside `claude-vitals run`. Add the tools that your project needs.
# docker build -t claude-agent:0.2.0 - < deploy/kubernetes/agent.Dockerfile
ARG VITALS_IMAGE=claude-vitals:0.2.0
FROM ${VITALS_IMAGE}
USER root
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl gh git \
  && rm -rf /var/lib/apt/lists/*
# Its install script fetches the binary, and npm 12 runs only the scripts that are named.
RUN npm install --global --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358
ENV DISABLE_AUTOUPDATER=1
USER 1000:1000
HEALTHCHECK NONE
ENTRYPOINT ["tini", "--"]
CMD ["claude", "--version"]
