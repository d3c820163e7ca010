"""`evalframe run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalframe._cli import flags
from evalframe._cli.flags import Text, option, switch
from evalframe._cli.session import GATE_FAILED, session, tell
from evalframe._wording.names import period_name, printable
from evalframe._wording.numbers import counted

if TYPE_CHECKING:
    from evalframe._api.run import RunResult

MOST_PERIODS_LISTED, MOST_FAILURES_LISTED = 10, 20


def command(
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job file.")],
    date: Annotated[
        str, option("DATE", "Evaluate the period of this date, timestamp, today or yesterday.")
    ],
    through: Annotated[Text, option("DATE", "Backfill every period up to this one.")] = None,
    engine: Annotated[
        Text, option("polars|spark", "Where the work runs. Default: the job's.")
    ] = None,
    force: Annotated[
        bool, switch("--force", "Restate periods that lose most of their labels.")
    ] = False,
    format: flags.Format = None,
) -> None:
    """Run a nightly job: update its store, then judge its gates.

    \b
    Examples:
      evalframe run job.toml --date yesterday
      evalframe run job.toml --date 2025-01-01 --through 2025-03-30

    Exits with 3 when a gate fails. The tables are written whatever the gates say.
    """
    with session():
        from evalframe._api.run import run
        from evalframe._cli.printing import print_table
        from evalframe._jobs.wording import failures

        result = run(job, date=date, through=through, engine=engine, force=force)
        # Failures come first, since a closed pipe would end the command before them.
        for failure in failures(result.checks, result._job, MOST_FAILURES_LISTED):
            tell("error", failure)
        if format:
            print_table(result.metrics, format)
        else:
            _print_summary(result)
    if not result.passed:
        raise typer.Exit(GATE_FAILED)


def _print_summary(result: "RunResult") -> None:
    from evalframe._report.summary import print_summary
    from evalframe._report.terminal import Terminal

    job, runs = result._job, result.runs
    # Newer periods may still await their labels, so show the one that the gates judged.
    shown = max(result.checks["period"], default=max(runs["period"]))
    if "metrics" in (tables := result._written.during(shown)):
        print_summary(Terminal(), tables, is_written=True)
        typer.echo()
    listed = runs.select("period", "n_used", "n_excluded").tail(MOST_PERIODS_LISTED)
    for period, used, excluded in listed.iter_rows():
        typer.echo(
            f"{period_name(job.period, period)}: {used:,} rows evaluated, {excluded:,} left out"
        )
    for gate in job.gate:
        counts = result.checks.filter(gate=gate.name)["result"].value_counts().sort("result")
        tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.iter_rows())
        typer.echo(printable(f"Gate {gate.name!r}: {tally}"))
    typer.echo(printable(f"Wrote {counted(runs.height, job.period)} to {job.out}"))
