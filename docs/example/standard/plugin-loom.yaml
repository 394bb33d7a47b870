version: 2
targets: [agents, claude]
sources:
  - id: acme
    repo: ../acme
    ref: v1.0.0
    core: [commits, review]
overrides:
  acme/review: {mode: extend, path: overlays/review}
policy:
  allowSources: [../acme]
  deny: [executables, branches]
