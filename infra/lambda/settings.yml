# Settings of the Lambda functions: any variable of docs/reference/settings.md. Use your own file with --param settings=FILE.
OPERATOR_NAMESPACE: kuadrant-system
SLUICE_KEPTN_NAMESPACE: keptn-system
