"""The audit of whatever the `data.*` keys name."""

from dataclasses import replace

from glaucolab.data.audit import Audit, audit
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.parallel import one_thread_each


def audit_source(source: DataSource) -> Audit:
    """A test set is audited with the training set, so that what they share shows."""
    with one_thread_each():
        dataset, test = load_data(source)
        if test:
            prefix = "test: " if source.test_path else ""
            extra = [replace(sample, name=prefix + sample.name) for sample in test.samples]
            dataset = replace(
                dataset, samples=(*dataset.samples, *extra), notes=dataset.notes + test.notes
            )
        return audit(dataset)
