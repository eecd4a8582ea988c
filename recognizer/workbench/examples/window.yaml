language: en
intents:
  Command:
    data:
      - sentences:
          - "{action} [the] {thing}"
lists:
  action:
    values: [open, close]
  thing:
    values: [door, window]
