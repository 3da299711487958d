# Carnet's built-in access profiles. Ask it with `policy: {kind: opa, decisionPath: carnet/decision}`.
# docs/govern/policy.md describes the input and the answer.
package carnet

decision := {"decision": "deny", "reason": reason} if verdict == "deny"

decision := {"decision": verdict, "reason": reason, "obligations": obligations} if verdict != "deny"

# Exact overrides come from OPA's data: {"carnet_actions": {"allow": [], "require_approval": [], "deny": []}}.
override := "deny" if {
	input.action in data.carnet_actions.deny
} else := "require_approval" if {
	input.action in data.carnet_actions.require_approval
} else := "allow" if {
	input.action in data.carnet_actions.allow
}

verdict := override if {
	override
} else := "allow" if {
	input.profile == "allow_all"
} else := "allow" if {
	input.action == "webhook.send"
	input.own_call
	input.actor.role == "system"
} else := "allow" if {
	input.profile == "minimal"
	input.class == "provider"
} else := "allow" if {
	input.profile == "development"
	input.class in {"provider", "read", "local_state"}
} else := "require_approval" if {
	input.profile == "development"
} else := "deny"

said := {"allow": "allows", "require_approval": "needs approval for", "deny": "denies"}

reason := sprintf("OPA's carnet_actions.%s lists %s.", [override, input.action]) if {
	override
} else := sprintf("The %s profile in OPA %s %s.", [input.profile, said[verdict], input.action])

obligations := {
	"timeout_seconds": bounds[input.class].seconds,
	"max_output_bytes": max_output_bytes,
	"read_paths": read_paths,
	"write_paths": write_paths,
	"origins": origins,
	"environment": environment,
	"resource_authority": resource_authority,
	"release_decision": input.class == "external_network",
	"sandbox_preset": sandbox_preset,
}

mib := 1048576

bounds := {
	"provider": {"seconds": 3600, "bytes": 64 * mib},
	"read": {"seconds": 30, "bytes": 4 * mib},
	"local_state": {"seconds": 300, "bytes": 4 * mib},
	"workspace_mutation": {"seconds": 60, "bytes": mib},
	"execution": {"seconds": 600, "bytes": 16 * mib},
	"external_network": {"seconds": 60, "bytes": 8 * mib},
	"administration": {"seconds": 60, "bytes": mib},
}

max_output_bytes := input.tool_output_bytes if {
	not input.own_call
	input.tool_output_bytes != null
} else := bounds[input.class].bytes

sandbox_preset := "workspace-development" if {
	input.action == "shell.run"
	not input.workflow
	input.actor.role != "system"
} else := null

target := [input.resource] if {
	input.class == "workspace_mutation"
} else := []

read_paths := ["."] if {
	input.class in {"read", "execution"}
} else := target

write_paths := ["."] if {
	sandbox_preset != null
} else := target

origins := [] if {
	not input.class in {"provider", "external_network"}
} else := input.sandbox.destinations if {
	input.own_call
} else := [input.origin] if {
	input.origin != null
} else := []

environment := ["LANG", "LC_ALL", "TERM", "TZ"] if {
	input.class == "execution"
} else := []

resource_authority := "ambient" if {
	input.sandbox.ambient
} else := "declared"
