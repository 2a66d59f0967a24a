"""An audit as one page, with the pairs' pictures."""

from collections.abc import Mapping

from glaucolab.data.audit import Audit
from glaucolab.parallel import parallel_map
from glaucolab.report.findings import findings
from glaucolab.report.pages import render, thumbnail

PAIRS_PICTURED = 150  # on the whole page


def audit_page(audit: Audit, counts: Mapping[str, int]) -> str:
    """A self-contained page with the pairs side by side, the most worrying first."""
    repeats = sorted(
        audit.repeats,
        key=lambda repeat: (repeat.labels_conflict, repeat.patients_conflict, repeat.is_identical),
        reverse=True,
    )[:PAIRS_PICTURED]
    paths = list({sample.path for repeat in repeats for sample in (repeat.first, repeat.second)})
    return render(
        "audit.html",
        name=audit.dataset.name,
        notes=audit.dataset.notes,
        counts=counts,
        findings=findings(audit),
        repeats=repeats,
        repeat_count=len(audit.repeats),
        pictures=dict(zip(paths, parallel_map(thumbnail, paths, "Drawing pairs"), strict=True)),
    )
