name: plugin-loom
description: Check or sync a project's agent plugins against its lock.

inputs:
  command:
    description: "`check` or `sync`."
    default: check
  args:
    description: More options, with spaces between them, such as `--strict`.
    default: ""
  working-directory:
    description: The project's root.
    default: .
  cache:
    description: Whether to keep the fetched sources between runs.
    default: "true"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - if: inputs.cache == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/plugin-loom-cache
        key: plugin-loom-${{ runner.os }}-${{ hashFiles(format('{0}/plugin-loom.lock', inputs.working-directory)) }}
        restore-keys: plugin-loom-${{ runner.os }}-
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
      env:
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
