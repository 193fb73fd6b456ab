name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # In Debian 12, whose packages make the lab and whose glibc is the oldest that the archive needs.
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    container:
      image: debian:12
      options: --init
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Test, with the lab too
        run: sh packaging/run.sh test
      - name: Build
        run: sh packaging/run.sh build
      - name: Install and smoke-test
        run: |
          sh packaging/run.sh packages xz-utils
          tar -xf dist/*.tar.xz -C "$HOME"
          sh "$HOME/cronloupe/install.sh"
          sh packaging/on-test-desktop.sh "$HOME/.local/bin/cronloupe-cli" doctor --strict
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist/*
          if-no-files-found: error

  # The lab's shared server is MySQL here, in place of MariaDB.
  mysql:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: debian:12
      options: --init
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: sh packaging/run.sh packages bzip2 ca-certificates
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: micromamba create -q -y -p /opt/mysql -c conda-forge mysql-server=8.4
      - name: Test the writes
        run: >-
          sh packaging/run.sh test tests/core/writing tests/core/operations/locks
          tests/core/operations/queue tests/core/schedulers
        env:
          CRONLOUPE_LAB_MYSQL: /opt/mysql/bin/mysqld

  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m pip install --require-hashes -r packaging/requirements-dev.txt
      - run: python -m pip install --no-deps --no-build-isolation -e .
      - run: python -m pytest -n auto -m "not lab"
        env:
          # Off screen, Qt does not find Windows' fonts by itself.
          QT_QPA_FONTDIR: ${{ runner.os == 'Windows' && 'C:\Windows\Fonts' || '' }}

  windows:
    runs-on: windows-2025
    timeout-minutes: 30
    env:
      SIGN: ${{ github.ref_type == 'tag' && secrets.WINDOWS_CERTIFICATE != '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: choco install nsis --no-progress --yes
      - name: Import the certificate
        if: env.SIGN == 'true'
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
        run: |
          $file = "$env:RUNNER_TEMP\signing.pfx"
          [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($env:CERTIFICATE))
          $password = ConvertTo-SecureString $env:PASSWORD -AsPlainText -Force
          $certificate = Import-PfxCertificate $file Cert:\CurrentUser\My -Password $password
          Remove-Item $file
          Add-Content $env:GITHUB_ENV "WINDOWS_CERTIFICATE_THUMBPRINT=$($certificate.Thumbprint)"
      - name: Build
        run: python packaging/build.py
      - name: Install, smoke-test, upgrade and uninstall
        run: ./packaging/windows/try-installer.ps1
      - uses: actions/upload-artifact@v7
        with:
          name: windows
          path: dist/*
          if-no-files-found: error

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      SIGN: ${{ github.ref_type == 'tag' && secrets.MACOS_CERTIFICATE != '' }}
      NOTARISE: ${{ secrets.APPLE_API_KEY != '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Make an unlocked keychain
        run: |
          security create-keychain -p "" build.keychain
          security set-keychain-settings build.keychain
          security list-keychains -d user -s build.keychain
          security default-keychain -s build.keychain
          security unlock-keychain -p "" build.keychain
      - name: Import the certificate
        if: env.SIGN == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          file=$RUNNER_TEMP/signing.p12
          printf '%s' "$CERTIFICATE" | base64 --decode >"$file"
          security import "$file" -k build.keychain -P "$PASSWORD" -T /usr/bin/codesign
          rm "$file"
          security set-key-partition-list -S apple-tool:,apple: -s -k "" build.keychain >/dev/null
          identity=$(security find-identity -v -p codesigning | awk '/Developer ID Application/ {print $2; exit}')
          echo "MACOS_SIGNING_IDENTITY=${identity:?not a Developer ID Application certificate}" >>"$GITHUB_ENV"
      - name: Log in to Apple's notary
        if: env.SIGN == 'true' && env.NOTARISE == 'true'
        env:
          KEY: ${{ secrets.APPLE_API_KEY }}
          KEY_ID: ${{ secrets.APPLE_API_KEY_ID }}
          ISSUER: ${{ secrets.APPLE_API_ISSUER }}
        run: |
          file=$RUNNER_TEMP/notary.p8
          keychain=$HOME/Library/Keychains/build.keychain-db
          printf '%s\n' "$KEY" >"$file"
          xcrun notarytool store-credentials cronloupe --keychain "$keychain" \
            --key "$file" --key-id "$KEY_ID" --issuer "$ISSUER"
          rm "$file"
          printf '%s\n' MACOS_NOTARY_PROFILE=cronloupe "MACOS_NOTARY_KEYCHAIN=$keychain" >>"$GITHUB_ENV"
      - name: Build
        run: python packaging/build.py
      - name: Install and smoke-test
        run: |
          brew install php
          hdiutil attach dist/*.dmg -nobrowse -mountpoint "$RUNNER_TEMP/image"
          ditto "$RUNNER_TEMP/image/Cronloupe.app" /Applications/Cronloupe.app
          hdiutil detach -force "$RUNNER_TEMP/image"
          codesign --verify --deep --strict /Applications/Cronloupe.app
          if [ -n "${MACOS_NOTARY_PROFILE-}" ]; then spctl --assess /Applications/Cronloupe.app; fi
          /Applications/Cronloupe.app/Contents/MacOS/cronloupe-cli doctor --strict
          open -W /Applications/Cronloupe.app --args --demo "--screenshot=$RUNNER_TEMP/window.png"
          test -s "$RUNNER_TEMP/window.png"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [linux, mysql, test, windows, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Attach the downloads and their checksums to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          # Fails when the tag is not the version that was built.
          sha256sum "cronloupe-${GITHUB_REF_NAME#v}"-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
