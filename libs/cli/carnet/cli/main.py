"""The `carnet` command. A command's module is imported only when that command runs."""

import importlib
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

SERVER, AGENTS = "Run Carnet", "Work with agents' context"
POLICY, ADMINISTRATION = "Control what agents do", "Administer"

# Each name leads to a function or a Typer group in carnet.cli.commands.
COMMANDS = {
    "serve": ("run:serve", SERVER, "Run every service in one process."),
    "cluster": ("run:cluster", SERVER, "Run one process for each service, on NATS."),
    "service": ("run:service", SERVER, "Run one service, as a container does."),
    "rotate-master-key": ("run:rotate_master_key", SERVER, "Wrap every tenant's key under a new master key."),
    "backup": ("maintenance:backup", SERVER, "Write the database and its master key to files."),
    "restore": ("maintenance:restore", SERVER, "Load a backup, and start a new epoch."),
    "migrate": ("maintenance:migrate", SERVER, "Bring the database to this release's format."),
    "console": ("console:console", SERVER, "Print a link that signs you in to the web console."),
    "config": ("config:app", SERVER, "Show the configuration, and explain a project's access."),
    "doctor": ("doctor:doctor", SERVER, "Check the set-up, and say what to mend."),
    "sessions": ("sessions:app", AGENTS, "Import, list, show, export and erase sessions."),
    "context": ("context:app", AGENTS, "Prepare a request that fits, and manage compaction."),
    "memories": ("memories:app", AGENTS, "Write, search, review and erase facts and notes."),
    "sync": ("sync:sync", AGENTS, "Send a checkout's files, which memories are checked against."),
    "rules": ("rules_file:app", AGENTS, "The project's rules, which every agent is told."),
    "persona": ("told:persona", AGENTS, "Who the project's agents are."),
    "preferences": ("told:preferences", AGENTS, "What your own agents are told in every project."),
    "decisions": ("decisions:app", AGENTS, "The project's binding decisions."),
    "research": ("research:app", AGENTS, "Answer a question from evidence, with checked citations."),
    "code": ("code:app", AGENTS, "Outlines, definitions, callers and callees in synced files."),
    "search": ("web_search:app", AGENTS, "Search the web, and list the profiles for it."),
    "mcp": ("mcp:app", AGENTS, "Offer Carnet's tools to an assistant, and list other servers'."),
    "exec": ("execute:execute", POLICY, "Run a command in a sandbox, once policy allows it."),
    "approvals": ("approvals:app", POLICY, "Answer what waits for a person."),
    "effects": ("effects:app", POLICY, "What was asked for, and how it ended."),
    "tools": ("tools:app", POLICY, "The tools that a model is shown."),
    "models": ("models:app", SERVER, "Which model serves a role."),
    "settings": ("settings:app", ADMINISTRATION, "A project's or the tenant's overrides."),
    "projects": ("projects:app", ADMINISTRATION, "Erase a whole project."),
    "export": ("transfer:export", ADMINISTRATION, "Write all of the tenant's data to a file."),
    "import": ("transfer:import_", ADMINISTRATION, "Load such a file into an empty tenant."),
    "tenants": ("tenants:app", ADMINISTRATION, "Tenants. These commands need the operator's key."),
    "keys": ("keys:app", ADMINISTRATION, "Make, list and revoke keys."),
    "audit": ("audit:app", ADMINISTRATION, "Verify and read the journal."),
}


def load_command(name: str) -> Any:
    module, _, attribute = COMMANDS[name][0].partition(":")
    found = getattr(importlib.import_module(f"carnet.cli.commands.{module}"), attribute)
    holder = typer.Typer(rich_markup_mode="markdown")
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name, help=COMMANDS[name][2], no_args_is_help=True)
    else:
        holder.command(name, context_settings=getattr(found, "context_settings", None))(found)
    return typer.main.get_group(holder).commands[name]


class LazyGroup(TyperGroup):
    """Lists its commands from the table above, and loads one when it is named."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name in COMMANDS:
            self.add_command(TyperCommand(name))

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for section in (SERVER, AGENTS, POLICY, ADMINISTRATION):
            with formatter.section(section):
                formatter.write_dl([(name, summary) for name, (_, of, summary) in COMMANDS.items() if of == section])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(load_command(args[0]))
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=LazyGroup,
    add_completion=False,
    rich_markup_mode=None,  # loading rich would double the time that the list of commands takes
    pretty_exceptions_enable=False,  # a traceback with local variables would show keys and users' text
    context_settings={"max_content_width": 120},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"carnet {version('carnet')}")
        raise typer.Exit


@app.callback()
def _carnet(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Carnet is the context server for a team's AI agents.

    Client commands read CARNET_URL, CARNET_KEY and CARNET_PROJECT, or else use what `carnet serve` saved.
    """


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text need not fit the locale's encoding
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        sys.exit(app(arguments or ["--help"], prog_name="carnet", standalone_mode=False))
    except Exception as error:
        from carnet.cli.failures import report

        if (status := report(error)) is None:
            raise
        sys.exit(status)
