# An image for coli's pods. Add what your projects need to build and test. From the repository's root:
#
#   docker build --file examples/kubernetes/Dockerfile --tag coli-agents .
FROM rust:1.95-bookworm AS build
COPY . /src
RUN cargo install --locked --path /src/frontends/cli --root /out

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git git-crypt git-lfs tmux \
    && rm -rf /var/lib/apt/lists/*
RUN npm install --global @anthropic-ai/claude-code @openai/codex @google/gemini-cli
COPY --from=build /out/bin/coli /usr/local/bin/
# coli gives the volume to this group, and puts the home directory there.
USER 1000:1000
