version: 2
extends:
  - {repo: ../standard, ref: v1}
