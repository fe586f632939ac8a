# Text stays text, and a count past 2^53 stays whole
ConfigMap limits/limitador-limits-config-a file: |
  # Written by Sluice from the Limitador's spec.limits. Edits are undone.
  - namespace: "yes"
    name: "a: #b"
    conditions: []
    variables: ["descriptors[0].user"]
    max_value: 9223372036854775807
    seconds: 1
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
---
# Limits that the server would refuse keep the last good file
Limitador limits/a status.conditions:
  Ready: 'False ReconcilliationError: spec.limits[0].max_value: must not be negative; spec.limits[1].conditions[1] (limit "broken"): not valid CEL: Expected IDENTIFIER, got NUMBER at character 7'
---
# So does a spec that fails its schema
Limitador limits/a status.conditions:
  Ready: "False ReconcilliationError: Limitador limits/a is invalid: spec.verbosity: Too big: expected number to be <=4; spec.limits[0].max_value: expected an integer"
---
# Limits that never count are written, with a warning
ConfigMap limits/limitador-limits-config-a file: |
  # Written by Sluice from the Limitador's spec.limits. Edits are undone.
  - namespace: "a"
    conditions: ["get_toy == 'yes'"]
    variables: ["user_id"]
    max_value: 1
    seconds: 1
  - namespace: "b"
    conditions: ["[1].all(n, n > 0)","limit.name == 'x'"]
    variables: []
    max_value: 1
    seconds: 1
  - namespace: "b"
    conditions: ["limit.name == 'x'","[1].all(n, n > 0)"]
    variables: []
    max_value: 2
    seconds: 1
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
  LimitsEffective: "False NeverEnforced: spec.limits[0].conditions[0]: never matches, since Limitador 2 does not know get_toy: write descriptors[0].get_toy; spec.limits[0].variables[0]: never matches, since Limitador 2 does not know user_id: write descriptors[0].user_id; spec.limits[2].max_value: ignored, since spec.limits[1].max_value is for the same requests and window"
---
# No limits, and a name that no Service can have
ConfigMap limits/limitador-limits-config-a file: |
  # Written by Sluice from the Limitador's spec.limits. Edits are undone.
  []
Limitador limits/a status.conditions:
  Ready: "True Ready: Limitador is ready"
Limitador limits/a.b status.conditions:
  Ready: 'False ReconcilliationError: metadata.name: "limitador-a.b" cannot name a Service, which takes 63 characters at most and no dot'
