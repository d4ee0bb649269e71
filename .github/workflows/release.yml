# A tag such as v0.2.0 publishes that version. CONTRIBUTING.md says what to set up first.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/test.yml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    environment: release
    permissions:
      contents: write
      packages: write
      id-token: write
      attestations: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      - name: Build the package, the chart and the Action
        id: build
        run: |
          version=$(node -p 'require("./package.json").version')
          test "$GITHUB_REF_NAME" = "v$version"
          home="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
          printf 'version=%s\nhome=%s\n' "$version" "$home" >>"$GITHUB_OUTPUT"
          mkdir "$RUNNER_TEMP/release"
          npm ci --ignore-scripts
          # npm checks the provenance against this field.
          npm pkg set "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm pack --pack-destination "$RUNNER_TEMP/release"
          sed -i "s|^  repository: claude-vitals\$|  repository: $home/claude-vitals|" deploy/helm/claude-vitals/values.yaml
          helm package deploy/helm/claude-vitals --destination "$RUNNER_TEMP/release"
          # With these in its tag, the Action builds nothing in a user's job.
          npm prune --omit=dev --ignore-scripts
          git add --force dist node_modules
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --quiet --message "Build the Action for $GITHUB_REF_NAME"
          git tag "action-$GITHUB_REF_NAME"
          git archive --output "$RUNNER_TEMP/release/action-$version.tgz" HEAD

      - name: Log in to the container registry
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - uses: docker/build-push-action@v6
        id: image
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          sbom: true
          tags: ${{ steps.build.outputs.home }}/claude-vitals:${{ steps.build.outputs.version }}
          labels: org.opencontainers.image.version=${{ steps.build.outputs.version }}
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.build.outputs.home }}/claude-vitals
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: ${{ runner.temp }}/release/*.tgz

      - name: Publish
        env:
          VERSION: ${{ steps.build.outputs.version }}
          CHARTS: oci://${{ steps.build.outputs.home }}/charts
        run: |
          npm publish "$RUNNER_TEMP/release/claude-code-vitals-$VERSION.tgz" --provenance --access public
          helm push "$RUNNER_TEMP/release/claude-vitals-$VERSION.tgz" "$CHARTS"
          git push origin "action-$GITHUB_REF_NAME"
          gh release create "$GITHUB_REF_NAME" --notes 'CHANGELOG.md has the changes and the upgrade steps.' "$RUNNER_TEMP"/release/*.tgz
