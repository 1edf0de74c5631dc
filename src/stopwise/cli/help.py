"""What --help shows: the commands by job, and each one's main options and examples. --help-all adds the rest.

A command's examples end its docstring, under the line `Examples:`.
"""

from typing import Any

from typer.core import TyperCommand, TyperGroup

JOBS = {
    "Prepare an item bank": ("calibrate", "inspect"),
    "Design a test": ("compare", "tune"),
    "Give the test": ("serve", "publish", "links", "backup"),
    "Get the results": ("export", "audit", "score"),
    "Study methods": ("factorial", "forecast", "replicate"),
}
# At most 15 for a command. One that is not listed shows all that it has.
MAIN_OPTIONS = {
    "calibrate": "--model --items --reverse --missing --anchors --by --write-bank --report --out",
    "inspect": "--target --max-items --model --D --attributes --responses --scale --write-bank --report --out",
    "compare": "--rule --target --min-items --max-items --cut --scale --D --attributes --responses --examinees "
    "--exposure --blueprint --save --report --out",
    "tune": "--rmse --reliability --across --cut --accuracy --false-pass --false-fail --max-exposure --max-items "
    "--responses --as-valid-as --scale --D --save --report",
    "serve": "--try --port --host --public-url --database --workers --notify --webhook",
    "links": "--count --people --visit --language --url --database --out",
    "score": "--out --estimator --scale --D --first-category --missing --reverse --unanswered --ignore",
    "forecast": "--target --method --alpha --start --max-items --D --examinees --population --report --out",
}
Rows = list[tuple[str, str]]


def _write(formatter: Any, heading: str, rows: Rows) -> None:
    if rows:
        with formatter.section(heading):
            formatter.write_dl(rows)


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in JOBS.items():
            _write(formatter, job, [(name, self.commands[name].get_short_help_str(80)) for name in names])


class Command(TyperCommand):
    everything = False

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self.everything = "--help-all" in args
        return super().parse_args(ctx, args)

    def arguments(self) -> list[Any]:
        return [each for each in self.params if each.param_type_name == "argument"]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        names = [each.name.upper() if each.required else f"[{each.name.upper()}]" for each in self.arguments()]
        return [*names, "[OPTIONS]"]

    def sections(self, ctx: Any) -> dict[str, Rows]:
        """The main options, and then the rest under their headings."""
        options: dict[str, Any] = {each.opts[0]: each for each in self.params if each.param_type_name == "option"}
        main = MAIN_OPTIONS.get(str(self.name), "").split() or list(options)
        sections = {"Options": [options.pop(flag) for flag in main]}
        for each in options.values():
            sections.setdefault(each.rich_help_panel or "Other options", []).append(each)
        return {heading: [each.get_help_record(ctx) for each in listed] for heading, listed in sections.items()}

    def format_help(self, ctx: Any, formatter: Any) -> None:
        description, _, examples = str(self.help).partition("Examples:")
        self.format_usage(ctx, formatter)
        formatter.write_paragraph()
        formatter.write_text(description)
        sections = self.sections(ctx)
        _write(formatter, "Arguments", [(each.name.upper(), each.help) for each in self.arguments()])
        for heading in list(sections) if self.everything else ["Options"]:
            _write(formatter, heading, sections.pop(heading))
        formatter.write(f"\nExamples:{examples}\n")
        if sections:
            formatter.write(f"\nFor {sum(map(len, sections.values()))} more options: {ctx.command_path} --help-all")
