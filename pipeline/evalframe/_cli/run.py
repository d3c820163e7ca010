"""`evalframe run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalframe._cli import flags
from evalframe._cli.flags import Text, option, switch
from evalframe._cli.session import GATE_FAILED, session, tell
from evalframe._errors import InputError, suggestion
from evalframe._wording.names import period_name, printable
from evalframe._wording.numbers import counted

if TYPE_CHECKING:
    from evalframe._api.run import RunResult

MOST_PERIODS_LISTED, MOST_FAILURES_LISTED = 10, 20


def command(
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job file.")],
    date: Annotated[
        Text, option("DATE", "Evaluate the period of this date, timestamp, today or yesterday.")
    ] = None,
    through: Annotated[Text, option("DATE", "Backfill every period up to this one.")] = None,
    engine: Annotated[
        Text, option("polars|spark", "Where the work runs. Default: the job's.")
    ] = None,
    force: Annotated[
        bool, switch("--force", "Restate periods that lose most of their labels.")
    ] = False,
    dry_run: Annotated[bool, switch("--dry-run", "Do everything but write.")] = False,
    format: flags.Format = None,
    show: Annotated[Text, option("TABLE", "Print this table, as CSV or in --format.")] = None,
) -> None:
    """Run a job: write its tables, and judge its gates.

    \b
    Examples:
      evalframe run job.toml --date yesterday
      evalframe run job.toml --date 2025-01-01 --through 2025-03-30
      evalframe run promotion.toml --dry-run --format csv --show checks

    A job with no `time` takes no --date, and checks all its input.
    Exits with 3 when a gate fails. The tables are written whatever the gates say.
    """
    with session():
        from evalframe._api.run import run
        from evalframe._cli.printing import print_table
        from evalframe._jobs.wording import failures
        from evalframe._tables import TABLES

        if show is not None and show not in TABLES:
            raise InputError(f"--show cannot be {show!r}. {suggestion(show, TABLES)}")
        result = run(job, date=date, through=through, engine=engine, force=force, dry_run=dry_run)
        # Failures come first, since a closed pipe would end the command before them.
        for failure in failures(result.checks, result._job, MOST_FAILURES_LISTED, str(job)):
            tell("error", failure)
        if format or show:
            print_table(getattr(result, show or "metrics"), format or flags.OutputFormat.CSV)
        else:
            _print_summary(result, dry_run)
    if not result.passed:
        raise typer.Exit(GATE_FAILED)


def _print_summary(result: "RunResult", dry_run: bool) -> None:
    from evalframe._report.summary import print_summary
    from evalframe._report.terminal import Terminal
    from evalframe._storage.store import Written

    job, runs, tables = result._job, result.runs, result._written
    if isinstance(tables, Written):
        # Newer periods may still await their labels, so show the newest that every gate judged.
        judged = (max(own["period"]) for own in result.checks.partition_by("gate"))
        tables = tables.during(min(judged, default=max(runs["period"])))
    if "metrics" in tables:
        print_summary(Terminal(), tables, is_written=True)
        typer.echo()
    listed = runs.select("period", "n_used", "n_excluded").tail(MOST_PERIODS_LISTED)
    for period, used, excluded in listed.iter_rows():
        when = f"{period_name(job.period, period)}: " if job.period else ""
        typer.echo(f"{when}{used:,} rows evaluated, {excluded:,} left out")
    for gate in job.gate:
        counts = result.checks.filter(gate=gate.name)["result"].value_counts().sort("result")
        tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.iter_rows())
        typer.echo(printable(f"Gate {gate.name!r}: {tally}"))
    if job.out:
        verb = "A dry run: would have written" if dry_run else "Wrote"
        what = counted(runs.height, job.period) if job.period else "the tables"
        typer.echo(printable(f"{verb} {what} to {job.out}"))
