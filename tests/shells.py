"""Runs `gemel shell`, and reads what it prints."""

from gemel_server import run_gemel


def shell(script, *arguments, **options):
    """What a script that must succeed prints."""
    done = run_gemel("shell", *arguments, input=script, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def failure(script, *arguments, **options):
    """What a script that must fail says about that."""
    done = run_gemel("shell", *arguments, input=script, **options)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


def rows_in(printed):
    """The cells of each line that belongs to a table of several columns, headers included."""
    lines = [line for line in printed.splitlines() if " | " in line or line.endswith(" |")]
    return [[cell.strip() for cell in line.split("|")] for line in lines]


def keyspace_of(copies):
    return f"""
        CREATE KEYSPACE k WITH replication = {{'class': 'SimpleStrategy',
                                               'replication_factor': {copies}}};
        USE k;
    """
