- id: plugin-loom-check
  name: plugin-loom check
  description: Validate the config, the agent files, the lock and the generated skills.
  entry: plugin-loom check
  language: python
  # Earlier versions call these stages `commit` and `push`.
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit, pre-push, manual]
  always_run: true
  pass_filenames: false

- id: plugin-loom-sync
  name: plugin-loom sync
  description: Bring the generated skills in line after a checkout or a merge.
  entry: plugin-loom sync --quiet
  language: python
  minimum_pre_commit_version: 3.2.0
  stages: [post-checkout, post-merge]
  always_run: true
  pass_filenames: false
  # pre-commit hides a passing hook's output, and with it the warning that a hand edit was rescued.
  verbose: true
