apiVersion: v2
name: carnet
description: The context server for a team's AI agents
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
