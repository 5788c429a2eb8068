rules:
  - id: infra.unpublish
    title: Withdraws a published package
    reason: Builds that depend on it break, and the version cannot be used again.
    safer: Deprecate the version.
    reaches: remote
    forms:
      - {program: [npm, pnpm, yarn], command: unpublish}
      - {program: [cargo, gem], command: yank}
      - {program: dotnet, command: nuget delete}
      - {program: nuget, command: delete}
      - {program: pod, command: trunk delete}
      - {program: [anaconda, devpi, reprepro], command: remove}
      - {program: mix, command: hex.retire}
    match: [npm unpublish shop@1.0.0, cargo yank --version 1.0.0, gem yank shop -v 1]
    pass: [npm unpublish --dry-run shop, npm view shop]

  - id: release.publish
    title: Publishes a package or a release
    reason: Others can fetch it at once, and its version can never be used again.
    safer: Pack it or use the dry run, and let a person publish.
    reaches: remote
    traits: [even-if-trusted]
    forms:
      - program: [npm, pnpm, yarn, bun]
        command: publish
        unless: &local [--registry=*localhost*, --registry=*127.0.0.1*]
      - {program: yarn, command: npm publish}
      - {program: [lerna, changeset, rush, jsr, deno, vsce, ovsx, poetry, uv, hatch, flit, pdm, rye, maturin], command: publish, unless: *local}
      - {program: nx, command: release publish}
      - {program: [semantic-release, release-it, np], unless: [-d, --preview, --changelog, --release-version, --version]}
      - {program: cargo, command: [publish, release --execute|-x], unless: -n}
      - {program: twine, command: upload, unless: [-r=testpypi, --repository=testpypi, --repository-url=*localhost*]}
      - {program: setup.py, command: ... upload}
      - {program: [gem, nuget, choco], command: push}
      - {program: dotnet, command: nuget push}
      - {program: rake, command: release}
      - {program: [mvn, mvnw], command: ... deploy|deploy:deploy*|release:perform}
      - {program: [gradle, gradlew], command: ... publish|publishPlugins|publishToSonatype|publishToMavenCentral|closeAndRelease*}
      - {program: sbt, command: ... publish|publishSigned|sonatype*Release}
      - {program: [dart, flutter], command: pub publish, unless: -n}
      - {program: pod, command: trunk push}
      - {program: mix, command: hex.publish}
      - {program: [cabal, stack, luarocks, conan, anaconda], command: upload}
      - {program: ansible-galaxy, command: collection publish}
      - {program: helm, command: push}
      - {program: goreleaser, command: release, unless: [--snapshot, --skip=*publish*, --skip-publish]}
      - {program: [gh, glab], command: release create, unless: [-d, --draft]}
      - {program: [wally, elm, expo, spago, nimble, opam, gleam], command: publish}
      - {program: rebar3, command: hex publish}
      - {program: lein, command: deploy|release}
      - {program: [cpan-upload, dput], command: "*", unless: [-s, --simulate]}
      - {program: [snapcraft, charmcraft], command: [release, upload --release]}
      - {program: eas, command: submit}
      - {program: fastlane, command: [deliver|supply], unless: "* init|download*"}
      - {program: [publish-module, publish-psresource]}
    match: [npm publish --access public, pnpm -r publish, cargo publish, twine upload dist/a.whl, python -m twine upload dist/a.whl, gem push shop.gem, ./gradlew publish, gh release create v2]
    pass:
      - npm publish --dry-run
      - npm publish --registry http://localhost:4873
      - npm pack
      - cargo package
      - twine check dist/a.whl
      - ./gradlew publishToMavenLocal
      - dotnet publish -c Release
      - gh release create v2 --draft
