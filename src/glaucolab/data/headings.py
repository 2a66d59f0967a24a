"""What a column's heading says that it holds."""

import re
from typing import Literal

from glaucolab.data.words import Meaning, diagnosis, fold

Role = Literal["image", "label", "patient", "split"]

_NUMBER = "(id|identifier|no|nr|num|number|code|name)?"
_ROLES: dict[Role, str] = {
    "image": rf"(fundus)?(image|img|photo|picture|file|fundus|path)s?(file)?(path)?{_NUMBER}",
    "patient": rf"(anon|anonymous|anonymi[sz]ed)?(patient|subject|participant|person|pat){_NUMBER}"
    "|pid|mrn|id(patient|subject)",
    "label": r".*(labels?|diagnosis|glaucoma)|glaucoma.*|(label|diagnosis)(id|code|name|\d+)"
    r"|class(name|id)?|category|target|groundtruth|gt|dx|gon",
    "split": "(data)?(split|set|subset|partition)|traintest(split)?",
}


def role(heading: str) -> Role | None:
    # Under "No glaucoma", a 1 means the opposite of what it does under "Glaucoma".
    if diagnosis(heading) is Meaning.NORMAL:
        return None
    letters = re.sub(r"[\W_]", "", fold(heading))[:100]
    return next((name for name, words in _ROLES.items() if re.fullmatch(words, letters)), None)
