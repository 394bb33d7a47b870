version: 1
sources:
  - id: acme
    repo: ../acme
    ref: v1.0.0
    core: [commits, review, "rule:small-changes"]
    catalogs:
      web: [planning, ui-components]
      qa: [testing]
overrides:
  acme/review: {mode: extend, path: .plugin-loom/overrides/acme/review}
  acme/commits: {mode: patch, path: .plugin-loom/overrides/acme/commits.patch}
  acme/planning: {mode: replace, path: .plugin-loom/overrides/acme/planning, reason: Audited process.}
targets: [agents, claude]
budget: {chars: 1000, ruleChars: 500}
