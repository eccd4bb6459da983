name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # `.ci/run` installs Debian 12's packages.
    container:
      image: rust:1.95-bookworm
      # An init reaps orphans, which the tests of processes expect.
      options: --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends python3-venv
      - run: rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
