"""The routes that give Progress its pictures of the model. They are the owner's alone."""

import numpy as np
from fastapi import APIRouter, HTTPException

from actboost.web.cards import Json
from actboost.web.routes import ThePresenter

router = APIRouter()

_NUMBERS_SHOWN = 400  # More would hide each other.
_POINTS = 1500
_LABELLED_POINTS = 300
_COMPONENTS = 30
# A row is in doubt when the runner-up is at least this likely, relative to the favourite.
_DOUBT = 0.5


@router.get("/settling")
def settling(presenter: ThePresenter) -> Json:
    return {"points": presenter.project.settling()}


@router.get("/held-out")
def held_out(presenter: ThePresenter) -> Json:
    """The latest numbers, each beside its prediction by the other answers."""
    session, project = presenter.session(), presenter.project
    if not project.task.input.numeric:
        raise HTTPException(409, "This project does not hold numbers.")
    with session.learner() as learner:
        labels = list(learner.labels_.items())[-_NUMBERS_SHOWN:] if learner.fit_.ready else []
        scores = np.nan_to_num(learner.label_beliefs()[-_NUMBERS_SHOWN:]).tolist()
    ids = project.rows.row_ids([row for row, _ in labels])
    # A drawn row that stood out here would be corrected towards the model's prediction.
    drawn = session.drawn()
    points = [
        {"row": row, "id": name, "answer": answer, "predicted": value, "low": low, "high": high}
        for (row, answer), name, (value, low, high) in zip(labels, ids, scores, strict=False)
        if row not in drawn
    ]
    return {"points": points}


@router.get("/map")
def map_of_rows(presenter: ThePresenter) -> Json:
    """The latest labelled rows and a random sample, each with its place and its class."""
    session, project = presenter.session(), presenter.project
    if project.task.input.choose != "one":
        return {"points": []}
    with session.learner() as shared:
        learner, n_rows = shared.copy(), len(project)
    labels = learner.labels_
    sample = np.random.default_rng(0).choice(n_rows, min(n_rows, _POINTS), replace=False)
    rows = np.union1d(sample, np.array(list(labels)[-_LABELLED_POINTS:], dtype=int))
    rows = rows[~np.array(session.hidden(rows.tolist()))]  # A place on the map is a prediction.
    if len(rows) < 2:
        return {"points": []}
    predicts = len(set(labels.values())) > 1
    p = learner.predict_proba(rows=rows) if predicts else np.zeros((len(rows), 2))
    classes = [str(name) for name in learner.classes_]
    second, first = np.sort(p, axis=1)[:, -2:].T
    xy = lay_out(learner.encode(rows=rows), p).round(4).tolist()
    ids = project.rows.row_ids(rows)
    points = [
        {
            "row": row,
            "id": ids[i],
            "x": xy[i][0],
            "y": xy[i][1],
            "label": labels.get(row, classes[p[i].argmax()] if predicts else None),
            "given": row in labels,
            "confidence": round(float(first[i]), 3),
            "doubtful": bool(predicts and row not in labels and second[i] >= _DOUBT * first[i]),
        }
        for i, row in enumerate(rows.tolist())
    ]
    return {"points": points}


def lay_out(X: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Project rows linearly into the unit square, on axes that show their classes apart.

    The axes are the leading eigenvectors of the rows' scatter plus the scatter that covaries with
    the class probabilities `p`. Principal components alone follow whatever varies most, and hide
    the classes when most columns have nothing to do with them.
    """
    from sklearn.utils.extmath import randomized_svd

    u, s, _ = randomized_svd(X - X.mean(axis=0), min(_COMPONENTS, *X.shape), random_state=0)
    Z = np.pad(u * s, [(0, 0), (0, max(0, 2 - len(s)))])
    shared = Z.T @ (p - p.mean(axis=0))
    scatter = _unit(Z.T @ Z) + 10 * _unit(shared @ shared.T)
    axes = np.linalg.eigh(scatter)[1][:, [-1, -2]]
    xy = Z @ axes
    # An axis's sign is arbitrary. Fixing it by the skew keeps the map from flipping between visits.
    xy *= np.where((xy**3).sum(axis=0) < 0, -1, 1)
    # Far outliers are drawn in towards the edge, where they would otherwise empty the picture.
    low, high = np.quantile(xy, [0.02, 0.98], axis=0)
    inner, reach = np.clip(xy, low, high), np.maximum(0.12 * (high - low), 1e-9)
    xy = inner + reach * np.tanh((xy - inner) / reach)
    span = np.ptp(xy, axis=0)
    return _scatter_piles(
        np.where(span > 1e-8, (xy - xy.min(axis=0)) / np.maximum(span, 1e-8), 0.5)
    )


def _scatter_piles(xy: np.ndarray) -> np.ndarray:
    """Spread out rows that share a spot, as in a table of categories, so that each can be seen."""
    _, spot, sizes = np.unique(xy.round(3), axis=0, return_inverse=True, return_counts=True)
    reach = np.minimum(0.005 * np.sqrt(sizes[spot.ravel()] - 1), 0.03)[:, None]
    noise = np.random.default_rng(0).normal(size=xy.shape).clip(-2.5, 2.5)
    return xy.clip(2.5 * reach, 1 - 2.5 * reach) + reach * noise


def _unit(scatter: np.ndarray) -> np.ndarray:
    return scatter / max(np.linalg.norm(scatter, 2), 1e-12)
