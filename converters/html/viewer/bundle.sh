#!/bin/bash
# Prints the report page up to where its data goes. The content security policy lets this one script
# run, by its hash, and lets nothing reach the network.
set -euo pipefail
cd "$(dirname "$0")"

bundle() {
    "${ESBUILD:-esbuild}" --bundle --minify --log-level=warning "$@"
}

script=$(bundle --target=es2020 main.ts)
style=$(bundle styles/main.css)
hash=$(printf %s "$script" | sha256sum | cut -c-64 | tr a-f A-F | basenc -d --base16 | base64)

cat <<PAGE
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-$hash'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>everytick</title>
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath fill='%23009e73' d='M0 1h16v4H0z'/%3E%3Cpath fill='%230072b2' d='M0 6h11v4H0z'/%3E%3Cpath fill='%23d55e00' d='M0 11h6v4H0z'/%3E%3C/svg%3E">
<style>$style</style>
<script>$script</script>
<main><p class="empty">Opening the report… It needs JavaScript.</p></main>
PAGE
