# Builds the wheel `mage-rl` for each system, tests it there, and keeps it as an artifact.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: 1.96.0
          manylinux: "2_28"
          args: --release -m crates/python/Cargo.toml --out wheels
      - run: python -m pip install wheels/*.whl pytest
      - run: python -m pytest crates/python/tests/test_own_game.py crates/python/tests/test_game_faults.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: wheels
