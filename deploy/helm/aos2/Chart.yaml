apiVersion: v2
name: aos2
description: One AOS-2 node, as an active-passive pair on an existing PostgreSQL database
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
