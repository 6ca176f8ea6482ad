name: Bug report
description: A wrong result, a crash, or a call that is slower than PyTorch's own
body:
  - type: textarea
    id: problem
    attributes:
      label: What happened?
      description: Say what you expected, and whether it also happens with gemscopy off.
    validations:
      required: true
  - type: textarea
    id: program
    attributes:
      label: A small program that shows it
      render: python
  - type: textarea
    id: check
    attributes:
      label: Your machine
      description: >-
        Run `python -m gemscopy --check --check-out check.json` and attach the file. It holds the GPU, the driver,
        the versions and the check's findings, and nothing of your own program.
    validations:
      required: true
