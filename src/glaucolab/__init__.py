"""Sweep, validate and ship glaucoma classifiers for fundus photographs.

Each function does the work of the command of the same name, and returns what that would print::

    board = glaucolab.run("descriptor=lbp,glcm", "data.path=photos")
    glaucolab.promote("best")
    scores = glaucolab.predict("new_photos")
"""

from glaucolab._core.lazy import on_first_use

__version__ = "0.4.0"

# Imported on first use: that keeps `import glaucolab` instant, and a stored model carries this file
# without `api`. Type checkers and editors read __init__.pyi instead.
_MODULES = {
    **dict.fromkeys(("audit", "run", "compare", "predictions", "write_report"), "api.runs"),
    **dict.fromkeys(("promote", "rollback", "predict"), "api.models"),
    **dict.fromkeys(("evaluate", "adapt", "export"), "api.models"),
    **dict.fromkeys(("measure", "agreement"), "api.anatomy"),
    **dict.fromkeys(("AuditResult", "Holder"), "api.results"),
    "UserError": "_core.errors",
}
__all__ = sorted(_MODULES)
__getattr__ = on_first_use(__name__, _MODULES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
