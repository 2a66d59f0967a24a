"""The review's addresses. An image is reached by its eye's key, and never by a path."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from glaucolab import __version__
from glaucolab._core.cache import content_digest
from glaucolab._core.errors import UserError, describe_error
from glaucolab._core.words import counted, some
from glaucolab.data.images import UnreadableImage, decode_image
from glaucolab.data.labels.corrections import WORDS
from glaucolab.evaluation.evidence import evidence_for
from glaucolab.imaging.examination import Examination, examine
from glaucolab.imaging.frame import Disc
from glaucolab.model.storage.runtime.answers import OK, UNREADABLE
from glaucolab.report.pages import data_uri
from glaucolab.web import drawings, views, wording
from glaucolab.web.guards import guards
from glaucolab.web.views import View
from glaucolab.workflows.review.roster import Eye
from glaucolab.workflows.review.session import Review, Unavailable
from glaucolab.workflows.review.verdicts import LONGEST_REMARK

PAGE = 48  # eyes
OTHERS_SHOWN = 6  # of a patient's images, on an eye's page
LARGEST_PHOTOGRAPH, LARGEST_FORM = 100_000_000, 50_000  # bytes

_TEMPLATES = Environment(
    loader=PackageLoader("glaucolab.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["known"] = pd.notna
_TEMPLATES.filters |= {f.__name__: f for f in (wording.percent, wording.flag, counted, some)}
_TEMPLATES.globals |= {"version": __version__, "views": views, "wording": wording, "WORDS": WORDS}
_TEMPLATES.globals |= {"LONGEST_REMARK": LONGEST_REMARK, "LARGEST_PHOTOGRAPH": LARGEST_PHOTOGRAPH}


def review_app(review: Review) -> Starlette:
    """The pages of one review."""
    pages = Pages(review)
    routes = [
        Route("/", pages.gallery),
        Route("/grade", pages.next_to_grade),
        Route("/eyes/{key}", pages.eye),
        Route("/eyes/{key}/disc.jpg", pages.disc),
        Route("/eyes/{key}/photograph.jpg", pages.photograph),
        _posted("/eyes/{key}/verdict", pages.grade, LARGEST_FORM),
        _posted("/eyes/{key}/undo", pages.undo, LARGEST_FORM),
        Route("/verdicts", pages.verdicts),
        Route("/corrected-labels.csv", pages.corrected_sheet),
        Route("/score", pages.drop_zone),
        _posted("/score", pages.dropped, LARGEST_PHOTOGRAPH),
        Mount("/static", StaticFiles(packages=[("glaucolab.web", "static")])),
    ]
    handlers = dict.fromkeys((UserError, HTTPException, Exception), pages.problem)
    return Starlette(routes=routes, middleware=guards(), exception_handlers=handlers)


def _posted(path: str, handle: Callable[[Request, bytes], Response], limit: int) -> Route:
    """The body stays in memory, whereas a form's parser would spool a large one to disk."""

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(handle, request, await request.body())

    limited = Middleware(RequestBodyLimitMiddleware, limit)
    return Route(path, endpoint, methods=["POST"], middleware=[limited])


def _form(body: bytes) -> dict[str, str]:
    """A field that was not sent is empty."""
    return defaultdict(str, parse_qsl(body.decode(errors="replace")))


class Pages:
    """A method for each address. They run in threads."""

    def __init__(self, review: Review) -> None:
        self._review = review
        self._decode = lru_cache(2)(decode_image)  # A page and its photograph share the pixels.
        self._explaining = threading.Lock()  # It takes every core, and much memory.
        columns = review.subgroups.items()
        self._subgroups = [f"{h}: {value}" for h, cells in columns for value in sorted({*cells})]

    def gallery(self, request: Request) -> Response:
        review, view = self._review, View.of(request.query_params)
        rows, asked = view.rows(review), request.query_params.get("page", "")
        pages = max(1, math.ceil(len(rows) / PAGE))
        page = min(max(int(asked[:9]) if asked.isdecimal() else 1, 1), pages)
        here = rows[(page - 1) * PAGE : page * PAGE]
        review.hurry(here)
        flags = {*review.table["status"].unique()} - {"", OK}
        return self._page(
            "gallery.html",
            view=view,
            cards=self._cards(here, view),
            count=len(rows),
            page=page,
            pages=pages,
            flags={"any": "Flagged", OK: "Not flagged"}
            | {f: f.capitalize() for f in sorted(flags)},
            subgroups=dict(zip(self._subgroups, self._subgroups, strict=True)),
        )

    def next_to_grade(self, request: Request) -> Response:
        """Without labels there are no errors to mix in, so every eye is in the queue."""
        queue = "mix" if self._review.has_labels else "random"
        view = View.of({"sort": queue, **request.query_params}).blind
        return self._to_next(view, None) or RedirectResponse(
            view.url("/verdicts", finished=1) if len(view.rows(self._review)) else view.url("/"),
            303,
        )

    def eye(self, request: Request, notice: str = "", remark: str = "") -> Response:
        review, row, view = self._review, self._row(request), View.of(request.query_params)
        context: dict[str, Any] = {"stage": None, "evidence": None, "fault": ""}
        try:
            rgb = self._pixels(row)
            status = review.table["status"][row]  # A file that was missing may be back.
            if wording.is_unseen(status) or (view.shows_answers and not status):
                review.fill([row])
            context |= self._look(rgb, seen := examine(rgb), view.shows_answers)
            if view.shows_answers and "evidence" in request.query_params:
                context["evidence"] = self._evidence(seen, review.eyes[row])
        except Unavailable as fault:
            context["fault"] = str(fault)
        rows, others = view.onward.rows(review), review.others_of(row)
        # Not in the queue's view: whether an image is in the mix tells of its answer.
        aside = View({"answers": "shown"} if view.onward.shows_answers else {})
        place = rows.get_loc(row) if row in rows else None
        before, after = (
            review.eyes[rows[place + step]]
            if place is not None and 0 <= place + step < len(rows)
            else None
            for step in (-1, 1)
        )
        return self._page(
            "eye.html",
            409 if notice else 200,
            view=view,
            card=self._cards(pd.Index([row]), view)[0],
            is_blind=review.is_blind(row),
            digest=review.digest(row),
            others=self._cards(others[:OTHERS_SHOWN], aside),
            aside=aside,
            other_count=len(others),
            groups=review.subgroups.iloc[row].to_dict() if len(review.subgroups) else {},
            walk={"place": place, "count": len(rows), "before": before, "after": after},
            page=None if place is None or place < PAGE else place // PAGE + 1,
            saved=self._saved(request),
            notice=notice,
            remark=remark,
            **context,
        )

    def disc(self, request: Request) -> Response:
        row = self._row(request)
        circle = self._review.table.loc[row, ["disc_x", "disc_y", "disc_radius"]]
        try:
            known = Disc(*circle) if circle.notna().all() else None
            return Response(
                drawings.crop(self._review.content(row), known), media_type="image/jpeg"
            )
        except (Unavailable, UnreadableImage) as fault:
            text = str(fault).partition(":")[0] if isinstance(fault, Unavailable) else UNREADABLE
            picture = _TEMPLATES.get_template("no_picture.svg").render(text=text)
            return Response(picture, media_type="image/svg+xml")

    def photograph(self, request: Request) -> Response:
        picture = drawings.photograph(self._pixels(self._row(request)))
        return Response(picture, media_type="image/jpeg")

    def grade(self, request: Request, body: bytes) -> Response:
        review, row, view = self._review, self._row(request), View.of(request.query_params)
        form, order = _form(body), view.onward.rows(review)
        if form["blind"] == "no":  # The page may be from before a restart.
            review.shown.add(row)
        try:
            saved = review.grade(
                row, form["grade"], form["remark"], form["replaces"], form["digest"]
            ).id
        except UserError as error:  # The page comes back with the remark, so that it is not lost.
            return self.eye(request, str(error), form["remark"])
        if view.is_queue:
            finished = view.onward.url("/verdicts", saved=saved, finished=1)
            return self._to_next(view.onward, row, saved=saved) or RedirectResponse(finished, 303)
        later = order[order.get_loc(row) + 1 :] if row in order else []
        return self._to_eye(view, next(iter(later), row), saved=saved)

    def undo(self, request: Request, body: bytes) -> Response:
        self._review.undo(row := self._row(request), _form(body)["verdict"])
        return self._to_eye(View.of(request.query_params), row)

    def verdicts(self, request: Request) -> Response:
        review = self._review
        return self._page(
            "verdicts.html",
            view=View.of(request.query_params).blind,
            verdicts=[(review.eyes[row], v) for row, v in reversed(review.verdicts().items())],
            unused=review.unused_verdicts(),
            damaged={
                path: count for path, own in review.logs.items() if (count := own.read().damaged)
            },
            saved=self._saved(request),
            finished="finished" in request.query_params,
        )

    def corrected_sheet(self, request: Request) -> Response:
        # With its mark, a spreadsheet knows the text to be UTF-8.
        content = self._review.corrected_sheet().encode("utf-8-sig", errors="replace")
        headers = {"Content-Disposition": 'attachment; filename="corrected-labels.csv"'}
        return Response(content, headers=headers, media_type="text/csv")

    def drop_zone(self, request: Request) -> Response:
        return self._page("score.html", stage=None)

    def dropped(self, request: Request, file: bytes) -> Response:
        """The photograph goes back inside the page, and only its hash stays, in memory."""
        try:
            rgb = decode_image(file)
        except UnreadableImage as error:
            raise UserError(f"It cannot be scored: {error}.") from None
        self._review.dropped_files.add(content_digest(file))
        score, basis = self._review.material.answerer.scorer(None)
        seen, is_asked = examine(rgb), "evidence" in request.query_params
        return self._page(
            "score.html",
            answer=score([file]).astype({"probability": float}).iloc[0].to_dict(),
            basis=basis,
            picture=data_uri(drawings.photograph(rgb), "image/jpeg"),
            evidence=self._evidence(seen, None) if is_asked else None,
            **self._look(rgb, seen, with_findings=True),
        )

    def problem(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return self._page("problem.html", error.status_code, message=error.detail)
        status = 400 if isinstance(error, UserError) else 500
        return self._page("problem.html", status, message=describe_error(error))

    def _page(self, name: str, status: int = 200, **context: object) -> Response:
        review = self._review
        waiting = int((review.table["status"] == "").sum())
        text = _TEMPLATES.get_template(name).render(review=review, waiting=waiting, **context)
        return HTMLResponse(text.encode(errors="replace"), status)

    def _row(self, request: Request) -> int:
        if (row := self._review.rows.get(request.path_params["key"])) is None:
            raise HTTPException(404, "This review has no such image.")
        return row

    def _pixels(self, row: int) -> np.ndarray:
        try:
            return self._decode(self._review.content(row))
        except UnreadableImage as error:
            raise Unavailable(f"{UNREADABLE}: {error}") from None

    def _cards(self, rows: pd.Index, view: View) -> list[dict[str, Any]]:
        """What a page may say of these eyes. A blind page is never handed an answer."""
        review, verdicts = self._review, self._review.verdicts()
        records = review.table.loc[rows].to_dict("records")
        if view.shows_answers:
            review.shown.update(rows.tolist())
        return [
            {
                "eye": review.eyes[row],
                "verdict": verdicts.get(row),
                "answer": record if view.shows_answers else None,
            }
            for row, record in zip(rows, records, strict=True)
        ]

    def _look(self, rgb: np.ndarray, seen: Examination, with_findings: bool) -> dict[str, Any]:
        """Outlines and measurements all but tell the answer, so they are hidden with it."""
        outline, measured = (seen.outline, seen.measurements) if with_findings else (None, None)
        return {
            "stage": drawings.Stage.of(rgb, seen.disc, outline),
            "side": seen.eye,
            "measured": measured,
            "rim": drawings.RimChart.of(outline, seen.eye) if outline and measured else None,
        }

    def _evidence(self, seen: Examination, eye: Eye | None) -> dict[str, Any]:
        try:
            with self._explaining:
                score, basis = self._review.material.answerer.scorer(eye)
                found = evidence_for(seen, score)
        except UserError as error:
            return {"error": str(error)}
        ranked = sorted(found.effects.items(), key=lambda item: -abs(item[1]))
        return {
            "error": "",
            "basis": basis,
            "found": found,
            "heat": drawings.heat(found, seen),
            "places": [(wording.place(region, seen.eye), effect) for region, effect in ranked],
        }

    def _saved(self, request: Request) -> dict[str, Any] | None:
        """The verdict that led to this page, while it stands."""
        wanted, review = request.query_params.get("saved"), self._review
        rows = (row for row, verdict in review.verdicts().items() if verdict.id == wanted)
        return next(iter(self._cards(pd.Index(rows, int), View({}))), None) if wanted else None

    def _to_next(self, view: View, after: int | None, **more: str) -> Response | None:
        """Leads to a queue's next eye that can be graded and has not been, if there is one."""
        review = self._review
        rows, graded, statuses = view.rows(review), review.verdicts(), review.table["status"]
        start = rows.get_loc(after) if after in rows else 0
        for row in np.roll(rows, -start).tolist():
            if row not in graded and not wording.is_unseen(statuses[row]):
                return self._to_eye(view, row, **more)
        return None

    def _to_eye(self, view: View, row: int, **more: str) -> Response:
        return RedirectResponse(view.url(f"/eyes/{self._review.eyes[row].key}", **more), 303)
