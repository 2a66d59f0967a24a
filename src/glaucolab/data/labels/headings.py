"""What a column's heading says that it holds."""

import re
from functools import lru_cache
from typing import Literal

from glaucolab._core.words import fold
from glaucolab.data.labels.vocabulary import Meaning, diagnosis, split_side

Role = Literal["fellow", "image", "patient", "eye", "split", "other", "label", "id", "hint"]

_NUMBER = "(id|identifier|no|nr|num|number|code|name)"
_LABEL = "(labels?|diagnos(is|es|tic)|glau[ck]om[ae]?|gon|class|category|target|groundtruth|gt|dx)"
_FILLER = (
    r"(final|clinical|binary|true|expert|consensus|reference|referable|corrected|revised|new|my"
    r"|doctor|manual|actual|has|is|eye|image|id|code|name|status|present|result|keywords|yn|yesno|\d)"
)
_CLASS_WORD = re.compile(
    r"(?<![a-z])((?:no[nt]?[ _-]?)?glaucoma(?:tous)?|normal|healthy|controls?|yes|no)(?![a-z])"
)
# The first that fits a heading's letters counts.
_ROLES: dict[Role, str] = {
    "fellow": rf"(fellow|other|contralateral|paired|partner)(eye|image|photo|file)+{_NUMBER}?",
    "image": "(fundus)?(image|img|photo(graph)?|picture|file|fundus|path)s?"
    f"(file)?(path)?{_NUMBER}?",
    "patient": rf"(anon|anonymous|anonymi[sz]ed)?(patient|subject|participant|person|pat){_NUMBER}?"
    "|pid|mrn|id(patient|subject)",
    "eye": "eye(side)?|side|(eye|image)?laterality",
    "split": "(data)?(split|set|subset|partition)|traintest(split)?",
    # Facts that come as 0 and 1, or as codes, and are neither the label nor the patient.
    "other": ".*(sex|gender|male|history|family|mother|father|sibling|risk|suspect|quality|gradab"
    "|diabet|cataract|myopia|retinopathy|treat|surgery|drops|medication|fellow|predict|grader"
    "|usable|previous|operator|camera|device|model|visit|date|fold).*|.*age|icd.*"
    f"|(dr|amd|armd|dme){_LABEL}.*|(site|centre|center|batch){_NUMBER}?"
    "|reviewed(by|at|blind)|reviewremark|copiedfrom",
    "label": f"{_FILLER}*{_LABEL}({_LABEL}|{_FILLER})*",
    "id": f"(hospital|study|case|record|medicalrecord|chart|clinic|nhs|unique|u)?{_NUMBER}|case|nhc"
    f"|(id|research|study)?(pa[tcz]iente?|subject|pt|\u60a3\u8005)({_NUMBER}|uuid|hash|idx|index|key|\u7f16\u53f7)*",
    "hint": ".*(labels?|diagnosis)|.*glaucoma.*",  # It may be the label.
}


@lru_cache(4096)
def role(heading: str) -> Role | None:
    """What a heading names, whichever eye it is about and whatever it adds in brackets."""
    if diagnosis(heading) is Meaning.NORMAL:
        return None
    words = split_side(split_side(heading[:100])[1])[1]  # twice, for "Left photo OS"
    whole, bare = (re.sub(r"[\W_]", "", fold(t)) for t in (words, re.sub(r"\(.*\)", "", words)))
    fits = (n for n, form in _ROLES.items() if re.fullmatch(form, whole if n == "other" else bare))
    return next(fits, None)


def is_reversed(heading: str) -> bool:
    """Whether 1 may mean no glaucoma, as under "Healthy" or "Label (0 = glaucoma)"."""
    text = fold(heading[:100])
    legend = text.partition("(")[2] or text
    meanings = [
        int(word == "yes" or diagnosis(word) is Meaning.GLAUCOMA)
        for word in _CLASS_WORD.findall(legend)
    ]
    codes = [int(code) for code in re.findall(r"(?<!\d)[01](?!\d)", legend)]
    if codes and len(codes) == len(meanings):
        return codes != meanings
    return Meaning.NORMAL in map(diagnosis, _CLASS_WORD.findall(text))
