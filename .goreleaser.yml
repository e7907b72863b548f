# A release in the Terraform Registry's layout. GPG_FINGERPRINT names the signing key.
version: 2
project_name: terraform-provider-connectx

builds:
  - &provider
    id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [darwin, linux, windows]
    goarch: [amd64, arm64]
  - <<: *provider
    id: connectx
    main: ./tools/connectx
    binary: connectx

# init passes over a pre-release unless a configuration pins it, so a snapshot gets a plain version.
snapshot:
  version_template: "{{ incminor .Version }}"

# One archive a platform holds both programs: "connectx install" installs the provider that is beside it.
archives:
  - formats: [zip]
    files:
      - README.md
      - CHANGELOG.md
      - {src: templates/guides/first-run.md, strip_parent: true}
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  algorithm: sha256
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

release:
  draft: true
  extra_files: *manifest

changelog:
  disable: true
