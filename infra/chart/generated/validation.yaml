gates:
  matchConstraints:
    resourceRules:
      - apiGroups:
          - lifecycle.keptn.sh
        apiVersions:
          - v1
        resources:
          - keptntaskdefinitions
        operations:
          - CREATE
          - UPDATE
  matchConditions:
    - name: new-spec
      expression: oldObject == null || object.?spec != oldObject.?spec
  validations:
    - expression: "[object].all(self, has(self.spec))"
      message: "spec: Forbidden! Either Container, Python, or Deno field must be defined"
    - expression: "!has(object.spec) || [object.spec].all(self, has(self.container) || has(self.deno) || has(self.python) || has(self.function))"
      message: "spec: Forbidden! Either Container, Python, or Deno field must be defined"
    - expression: "!has(object.spec) || [object.spec].all(self, [has(self.container), has(self.deno), has(self.python), has(self.function)].filter(given, given).size() <= 1)"
      message: "spec: Forbidden! Only one of Container, Python, or Deno field can be defined"
metrics:
  matchConstraints:
    resourceRules:
      - apiGroups:
          - metrics.keptn.sh
        apiVersions:
          - v1
        resources:
          - keptnmetrics
        operations:
          - CREATE
          - UPDATE
  matchConditions:
    - name: new-spec
      expression: oldObject == null || object.?spec != oldObject.?spec
  validations:
    - expression: "!has(object.spec) || !has(object.spec.range) || [object.spec.range].all(self, self.interval.matches(r'^(0|((\\d+(?:\\.\\d*)?|\\.\\d+)(ns|us|µs|ms|s|m|h))+)$') && (!(has(self.step) && self.step != '') || self.step.matches(r'^(0|((\\d+(?:\\.\\d*)?|\\.\\d+)(ns|us|µs|ms|s|m|h))+)$')))"
      message: "spec.range: Forbidden! The time interval cannot be parsed. Please check for suitable conventions"
    - expression: "!has(object.spec) || !has(object.spec.range) || [object.spec.range].all(self, !(has(self.step) && self.step != '') || has(self.aggregation))"
      message: "spec.range: Forbidden! Aggregation field is required if defining the step field"
    - expression: "!has(object.spec) || !has(object.spec.range) || [object.spec.range].all(self, (has(self.step) && self.step != '') || !has(self.aggregation))"
      message: "spec.range: Forbidden! Step interval is required for the aggregation to work"
