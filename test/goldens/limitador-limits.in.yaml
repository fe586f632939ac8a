about: Text stays text, and a count past 2^53 stays whole
show: [ConfigMap.file, Limitador.status.conditions]
put:
  Limitador limits/a:
    spec:
      limits:
        - {
            namespace: "yes",
            name: "a: #b",
            conditions: [],
            variables: ["descriptors[0].user"],
            max_value: 9223372036854775807,
            seconds: 1,
          }
---
about: Limits that the server would refuse keep the last good file
put:
  Limitador limits/a:
    spec:
      limits:
        - { namespace: a, conditions: [], variables: [], max_value: -1, seconds: 1 }
        - {
            namespace: a,
            name: broken,
            conditions: ["true", "limit.1s == 'a'"],
            variables: [],
            max_value: 1,
            seconds: 1,
          }
---
about: So does a spec that fails its schema
put:
  Limitador limits/a:
    { spec: { verbosity: 9, limits: [{ namespace: a, conditions: [], variables: [], max_value: many, seconds: 1 }] } }
---
about: Limits that never count are written, with a warning
put:
  Limitador limits/a:
    spec:
      limits:
        - { namespace: a, conditions: ["get_toy == 'yes'"], variables: [user_id], max_value: 1, seconds: 1 }
        - {
            namespace: b,
            conditions: ["[1].all(n, n > 0)", "limit.name == 'x'"],
            variables: [],
            max_value: 1,
            seconds: 1,
          }
        - {
            namespace: b,
            conditions: ["limit.name == 'x'", "[1].all(n, n > 0)"],
            variables: [],
            max_value: 2,
            seconds: 1,
          }
---
about: No limits, and a name that no Service can have
put:
  Limitador limits/a: { spec: {} }
  Limitador limits/a.b: { spec: {} }
