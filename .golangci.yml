version: "2"
run:
  build-tags: [ci, release]
linters:
  default: standard
  enable: [errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
