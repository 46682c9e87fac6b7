# Publishes a release for each tag such as v0.3.0. It has been checked with actionlint, and has not run on GitHub.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Without micromamba, the checks of the Terraform modules would be skipped.
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/release-check

  # The build runs other people's build scripts, so it gets no right to write.
  build:
    # The build needs 9 GB of memory. GitHub's standard runners have that for public repositories only.
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq --raw-output '.packages[0].version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and Cargo.toml says $version"
            exit 1
          fi
      - run: scripts/release dist
      - name: Run the demo from the archive
        run: |
          tar --extract --file dist/*-x86_64-linux.tar.gz --strip-components 1 --directory "$RUNNER_TEMP"
          "$RUNNER_TEMP/cluster-sweeper" demo
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
          if-no-files-found: error

  publish:
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
