apiVersion: v2
name: sluice
description: Serverless Kubernetes reconciliation of gateway policies, deployment checks and feature flags
type: application
version: 0.3.0
appVersion: 0.3.0
