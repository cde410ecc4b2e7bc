name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sandbox:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --locked -p pinfold
      - run: cargo +1.95 test --locked --no-fail-fast -p pinfold-sandbox
      - name: Show what Seatbelt refused
        if: failure()
        run: log show --last 15m --style compact --predicate 'sender == "Sandbox"' | tail -n 500
