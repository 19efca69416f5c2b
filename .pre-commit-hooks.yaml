- id: ccbert
  name: ccbert
  description: Warns when the staged change is likely to introduce a defect.
  entry: ccbert-hook check --hook
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true # pre-commit hides a passing hook's output otherwise
  minimum_pre_commit_version: "3.2.0"

- id: ccbert-gpu
  name: ccbert
  description: The same with torch installed, so that large changes and ranges run on a CUDA GPU.
  entry: ccbert-hook check --hook
  language: python
  additional_dependencies: [".[gpu]"]
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: ccbert-push
  name: ccbert
  description: Warns of the commits that a push publishes. Needs `pre-commit install -t pre-push`.
  entry: ccbert-hook check --hook
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: ccbert-learn
  name: ccbert learn
  description: Sets the levels from this repository's history. Run it with `pre-commit run ccbert-learn --hook-stage manual`.
  entry: ccbert-hook learn
  language: python
  stages: [manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
