name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", resolution: lowest-direct }
          - { os: ubuntu-latest, python: "3.13", resolution: highest } # gensim has no build for 3.14
          - { os: ubuntu-24.04-arm, python: "3.12", resolution: highest }
          - { os: windows-latest, python: "3.12", resolution: highest }
          - { os: macos-latest, python: "3.12", resolution: highest }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - run: uv pip install --resolution ${{ matrix.resolution }} -e ".[dev]"
      - run: pytest -n auto

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: scripts/check -m quick
