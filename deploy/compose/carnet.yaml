# Every service reads this. See docs/start/configuration.md.
memory:
  lexical: {kind: opensearch, baseUrl: "http://opensearch:9200", credentialReference: "env:OPENSEARCH_LOGIN"}
  semantic: {kind: qdrant, baseUrl: "http://qdrant:6333", credentialReference: "env:QDRANT_API_KEY"}

# Quotas, at their defaults. `carnet tenants storage` gives one tenant its own. See docs/operate/deploying.md.
limits:
  storageBytes: 10737418240  # 10 GiB for each tenant
  keysPerKey: 1000
  waitingResearchRuns: 100

# When a budget warns, and dollars for a million tokens of models that the registry lacks. See docs/govern/usage.md.
usage:
  warnPercent: 80
  # prices: {my-model: {input: 0.5, output: 1.5}}

# Their keys go in providers.env.
# models:
#   providers: [openai, anthropic, openrouter]
#   profiles:  # see docs/connect/providers.md
#     openai: {fallbackCredentials: ["env:OPENAI_SPARE_KEY"], fallbacks: [openrouter/openai/gpt-5-mini]}

# Their URLs and secrets go in webhooks.env. See docs/govern/approvals.md.
# webhooks:
#   consoleUrl: https://carnet.example.com
#   endpoints:
#     chat: {tenant: acme, urlReference: "env:CHAT_WEBHOOK_URL", secretReference: "env:CHAT_WEBHOOK_SECRET"}
# sandbox: {networkDestinations: ["https://hooks.slack.com"]}

# The client's secret goes in sso.env. See docs/govern/sso.md.
# sso:
#   issuers:
#     company:
#       issuer: https://login.example.com
#       audience: https://carnet.example.com
#       tenant: acme
#       clientId: carnet
#       clientSecretReference: env:SSO_CLIENT_SECRET
#       bindings: [{group: engineering, role: member}]

# With the profile `opa`, remove the mark from the next line.
# policy: {kind: opa, baseUrl: "http://127.0.0.1:8181"}
