# Builds the binaries, the wheels and the VS Code extension of a tag, and attaches them to its release. The Action
# downloads those binaries.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          colline analyze examples/bikes --strict
          python -c "import colline; assert colline.analyze('examples/shop').edges"
      - name: Pack the binary that the wheel holds
        run: |
          python -m zipfile --extract dist/*.whl unpacked
          chmod +x unpacked/*.data/scripts/*
          cp LICENSE unpacked/*.data/scripts/
          tar -czf "dist/colline-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C unpacked/*.data/scripts .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  extension:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - working-directory: editors/vscode
        run: npm ci --ignore-scripts && npm run package
      - uses: actions/upload-artifact@v4
        with:
          name: extension
          path: editors/vscode/colline.vsix

  release:
    if: github.ref_type == 'tag'
    needs: [build, extension]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - working-directory: dist
        run: |
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./* ../SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
