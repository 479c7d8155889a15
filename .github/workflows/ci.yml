name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Debian has the packages that .ci/run asks for, and the tests' network namespaces need these rights.
    container:
      image: python:3.11-bookworm
      options: --init --privileged
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: python scripts/gateway tools call parsing.find_all "html=<p>Hello</p>" selector=p --yes
      # On Windows this runs tests/windows. The runners lack the programs that CI insists on, so those tests are skipped.
      - run: CI='' python scripts/test --quick
        shell: bash
