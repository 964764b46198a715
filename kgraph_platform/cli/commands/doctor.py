"""`kgraph doctor`."""

import click

from kgraph_platform.cli.output import counted, json_option, note, one_line, print_json, printable

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "unknown": None}
_STATE_WIDTH = 9


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check this machine, the settings and each connection, and say what to fix.

    It changes nothing. Exits 1 if a check failed.
    """
    from kgraph_platform.operations.doctor.examination import examine

    findings = examine()
    states = [finding.state for finding in findings]
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        width = max(len(one_line(finding.check)) for finding in findings) + 2
        for check, state, detail, fix in findings:
            text = printable(detail + (f"\nFix: {fix}" if fix else ""))
            click.secho(state.ljust(_STATE_WIDTH), fg=_COLOURS[state], nl=False)
            click.echo(one_line(check).ljust(width) + text.replace("\n", "\n" + " " * (_STATE_WIDTH + width)))
        failed, warnings = states.count("failed"), states.count("warning")
        note(
            f"{failed:,} failed, {counted(warnings, 'warning')}." if failed or warnings else "Nothing to fix."
        )
    if "failed" in states:
        raise SystemExit(1)


COMMANDS = {"Run and operate": [doctor]}
