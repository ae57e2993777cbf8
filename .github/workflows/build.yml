name: Build

on:
  push:
    branches: [main]
    tags: ["*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # A Linux build runs only where the C library is as new as its builder's.
        system: [windows-latest, macos-latest, ubuntu-24.04]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version

      - name: Lint, test, build and self-test on Linux
        if: runner.os == 'Linux'
        run: bash .ci/run

      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - name: Install OpenMP for XGBoost
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Build
        if: runner.os != 'Linux'
        run: python installer/bootstrap.py build
      - name: Self-test the zip and the installer
        if: runner.os == 'Windows'
        run: ./.venv-build/Scripts/python -u .ci/check_windows.py
      - name: Self-test the archive
        if: runner.os == 'macOS'
        run: |
          (cd dist && shasum --algorithm 256 --check SHA256SUMS)
          folder="$RUNNER_TEMP/año e ação"
          mkdir "$folder"
          tar -xf dist/permanencia-*.tar.gz -C "$folder"
          PATH=/bin "$folder/permanencia/permanencia" selftest

      - uses: actions/upload-artifact@v5
        with:
          name: permanencia-${{ runner.os }}
          path: |
            dist/permanencia-*
            dist/SHA256SUMS
          if-no-files-found: error
          compression-level: 0

      - name: Test the engine
        if: runner.os != 'Linux'
        run: python installer/bootstrap.py test tests/engine
