"""MLflow looks for a row and then inserts it. Here a rival inserts the same row in between."""

from contextlib import contextmanager

from sqlalchemy import Engine, event

from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.tracking.registry.aliases import Alias
from glaucolab.tracking.runs.recording import record_run
from glaucolab.tracking.schema import Kind
from glaucolab.tracking.store import open_experiment

CHAMPION = Alias("glaucoma", "champion")


@contextmanager
def overtaken(table, rival):
    """Call `rival` just before the block's first insert into `table`."""
    waiting = [rival]

    def overtake(connection, cursor, statement, *_):
        if waiting and statement.startswith(f"INSERT INTO {table} "):
            waiting.pop()()

    event.listen(Engine, "before_cursor_execute", overtake)
    try:
        yield
    finally:
        event.remove(Engine, "before_cursor_execute", overtake)
    assert not waiting, f"Nothing was inserted into {table}."


def test_two_runs_are_first_to_log_one_data_set(lab):
    dataset, _ = load_data(DataSource(path=str(lab.eyes)))
    experiment_id = open_experiment("new")

    def run():
        with record_run(experiment_id, "run", Kind.CONFIGURATION, {}) as record:
            record.log_datasets(training=dataset)

    with overtaken("datasets", run):
        run()

    assert [run.info.status for run in lab.runs()] == ["FINISHED", "FINISHED"]
    digests = [use.dataset.digest for run in lab.runs() for use in run.inputs.dataset_inputs]
    assert digests == [dataset.digest] * 2


def test_two_runs_are_first_to_open_one_experiment(lab):
    theirs = []
    with overtaken("experiments", lambda: theirs.append(open_experiment("new"))):
        assert [open_experiment("new")] == theirs


def test_two_promotions_are_first_to_register_one_name(lab):
    run_id = lab.run().info.run_id

    def promote():
        return CHAMPION.promote(run_id, "card", {}, in_place_of=None)

    with overtaken("registered_models", promote):
        assert promote() is None
    assert CHAMPION.holder().number == "1"
