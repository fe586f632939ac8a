apiVersion: v2
name: sluice
description: Serverless Kubernetes reconciliation of Limitador and Kuadrant's rate limits
type: application
version: 0.1.0
appVersion: 0.1.0
