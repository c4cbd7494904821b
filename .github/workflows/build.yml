name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  _TYPER_FORCE_DISABLE_TERMINAL: "1" # Typer colours its help on GitHub, and tests read that text.

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux program needs a C library at least as new as the one that it was built with.
          - { system: linux, runner: ubuntu-22.04, program: dist/chartkit }
          - { system: macos, runner: macos-latest, program: dist/chartkit }
          - { system: windows, runner: windows-latest, program: dist/chartkit.exe }
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: python -m pip install ".[program,test]"
      - name: Test
        run: python -m pytest -q -n auto
      - name: Build the program
        run: pyinstaller packaging/chartkit.spec
      - name: Test the program
        run: python -m pytest -q tests/ui/test_program.py
        env:
          CHARTKIT_PROGRAM: ${{ matrix.program }}
      # An artifact does not keep the permission to run a file, but a tar archive does.
      - if: matrix.system != 'windows'
        run: tar -C dist -czf dist/chartkit.tar.gz chartkit
      - uses: actions/upload-artifact@v5
        with:
          name: chartkit-${{ matrix.system }}
          path: |
            dist/chartkit.exe
            dist/chartkit.tar.gz
          if-no-files-found: error
