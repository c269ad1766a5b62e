package: api
generate:
  models: true
  client: true
  chi-server: true
  strict-server: true
  embedded-spec: true
compatibility:
  always-prefix-enum-values: true
output-options:
  skip-prune: true
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  response-type-suffix: Result
  overlay:
    path: api/overlay.yaml
