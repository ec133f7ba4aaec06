name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        # A package holds its platform's ripgrep, so each is made on that platform.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm
      - run: npm ci --ignore-scripts
      - run: npm run check

      - name: Install the sandbox
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap python3-pytest python3-venv
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - run: npm run package

      - name: All tests
        if: matrix.os == 'ubuntu-24.04'
        run: npm run test:every-kill && xvfb-run --auto-servernum npm test
      - name: Tests that need neither bubblewrap nor a browser
        if: matrix.os != 'ubuntu-24.04'
        run: npx mocha 'test/unit/{context,edits,models,panel}/**/*.test.ts'
      - name: Installs of the command line
        if: runner.os != 'Windows'
        run: npm run test:install

      - uses: actions/upload-artifact@v4
        with:
          name: vsix-${{ matrix.os }}
          path: '*.vsix'
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: screenshots-${{ matrix.os }}
          path: test-results
          if-no-files-found: ignore
