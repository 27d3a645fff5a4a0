"""Guesses and confidences in the forms that language models and scripts write them."""

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError
from actboost.io.confidences import read_confidences, stated_confidences
from actboost.io.guesses import ClassReader, TagReader

CLASSES = ["billing", "login", "card_lost"]
PACKAGED = [
    '"{}"',
    "'{}'",
    "“{}”",
    "« {} »",
    "**{}**",
    "*{}*",
    "__{}__",
    "`{}`",
    "{}.",
    "{}!",
    "{}。",
    '"{}".',
    '"{}."',
    "**{}**.",
    "[{}]",
    '["{}"]',
    "- {}",
    "## {}",
    "<b>{}</b>",
    "<answer>{}</answer>",
    "Label: {}",
    "label = {}",
    "LABEL:{}",
    "Category: **{}**",
    "**Label:** {}",
    "**Label**: {}.",
    "**Label: {}**",
    "Final answer:\n{}",
    "The answer is {}.",
    'The category is: "{}"',
    '{{"label": "{}"}}',
    '{{"department": "{}", "confidence": 0.9}}',
    '{{"reasoning": "not login or billing", "category": "{}"}}',
    '{{"result": {{"label": "{}"}}}}',
    "{{'label': '{}'}}",
    '{{"label": "{}", "reason": "it was cut of',
    'Here is the JSON: {{"label": "{}"}}',
    '```json\n{{\n  "label": "{}"\n}}\n```',
    "```\n{}\n```",
    "```{}```",
    "<think>\nLabel: login? Or billing.\n</think>\n\n{}",
    'Perhaps login.</think>{{"label": "{}"}}',
    "{}\n\nThe customer does not say much.",
    "Reasoning: it is not clear at first.\nLabel: {}\nConfidence: high",
    "It mentions money. Answer: {}",
    "{} (confidence: 0.9)",
    "{} (0.92)",
    "$\\boxed{{\\text{{{}}}}}$",
    "{}<|im_end|>",
    "\x1b[1m{}\x1b[0m",
    "**Category** - {}",
    '[{{"label": "{}", "score": 0.9}}, {{"label": "other", "score": 0.1}}]',
    '{{"labels": ["{}", "other"], "scores": [0.9, 0.1]}}',
    '{{"other": 0.2, "{}": 0.8}}',
]
IN_SENTENCES = [
    "{} - the customer was charged twice",
    "{} (90%)",
    "{}. The customer was charged twice.",
    "{}\nThe customer was charged twice.",
    "The customer was charged twice.\n\n{}",
    "This ticket is about **{}**, I think.",
    "I would classify this as {}.",
    "It should be labeled '{}'.",
    "Department: {}",
    "Label: {} | Confidence: 85%",
    "1. {}",
    "('{}', 0.9)",
    "{},0.9",
    "{} ✅",
    "__label__{}",
]


@pytest.mark.parametrize("form", PACKAGED + IN_SENTENCES)
def test_a_reply_is_read_through_its_packaging(form):
    replies = [form.format(name) for name in ("Billing", "login", "card lost")]
    assert ClassReader().labels(replies, CLASSES) == CLASSES


@pytest.mark.parametrize("form", PACKAGED)
def test_packaged_replies_name_the_classes_when_none_is_declared(form):
    counts = {form.format(name): 30 for name in CLASSES}
    assert ClassReader().likely_classes(counts) == CLASSES


@pytest.mark.parametrize(
    "reply",
    [
        "billing or login",
        "billing, login",
        "billing\nlogin",
        "billing (or login)",
        '["billing", "login"]',
        "**billing** and **login**",
        "It is not billing.",
        "This isn't **billing**.",
        "<think>The answer is billing",
        '{"label": null, "reason": "billing"}',
        '{"error": "billing"}',
        "I cannot tell whether it is billing or login.",
        "refund",
        "non-billing",
        "Error: billing",
        "[" * 5000,
        "* " * 9000,
    ],
    ids=lambda reply: reply[:30],
)
def test_a_reply_that_names_no_one_class_is_no_guess(reply):
    assert ClassReader().labels([reply], CLASSES) == [None]


def test_a_class_may_look_like_packaging():
    classes = ["Class: A", "A", "Other (misc)", "Other", "[draft]", "draft", "C++", "Yahoo!"]
    assert ClassReader().labels([f"**{name}**" for name in classes], classes) == classes


@pytest.mark.parametrize(
    "token",
    [
        *["NO_LABEL", "ERROR", "error", "N/A", "None", "NONE", "null", "UNKNOWN", "<unk>", "-1"],
        *["[ERROR]", "PARSE_ERROR", "api_error", "TIMEOUT", "FAILED", "invalid", "ABSTAIN"],
        *[
            "RateLimitError",
            "Error: 429",
            "content_filter",
            "no answer",
            "SERVER_ERROR",
            "__FAIL__",
        ],
        *['{"label": "N/A"}', "OUTPUT_GUIDELINES_NOT_FOLLOWED", "Unclassified", "I'm sorry."],
    ],
)
@pytest.mark.parametrize("n", [30, 300])
def test_a_mark_of_failure_never_becomes_a_class(token, n):
    assert ClassReader().likely_classes({"billing": 50, "login": 40, token: n}) == CLASSES[:2]


@pytest.mark.parametrize(
    "classes",
    [
        ["INFO", "WARNING", "ERROR"],
        ["passed", "failed"],
        ["valid", "invalid"],
        ["OK", "Failed"],
        ["IT", "Billing", "Missing item"],
        ["none", "mild", "severe"],
        ["None", "Mild", "Severe"],
        ["-1", "0", "1"],
        ["payment_failed", "server_error", "missing item"],
        ["<=50K", ">50K", "[0, 10)", "U.S.", "Acme Inc.", "Science: Physics", "Risk (high)"],
    ],
)
def test_classes_that_resemble_failures_or_packaging_are_kept(classes):
    assert ClassReader().likely_classes(dict.fromkeys(classes, 30)) == classes


def test_a_rare_class_is_told_from_a_slip():
    likely = ClassReader().likely_classes
    assert likely({"no": 5000, "yes": 40, "yse": 2, "unknown": 90}) == ["no", "yes"]
    assert likely({f"free text {i}": 1 for i in range(50)}) == []
    chatter = ["spam", "spam.", "**spam**", "<b>spam</b>", "Looks like spam.", "Unknown."]
    assert likely(dict.fromkeys(chatter, 30)) == ["spam"]


@pytest.mark.parametrize(
    "reply",
    [
        "billing|login",
        "Login, billing.",
        "billing; login",
        "['billing' 'login']",
        "[billing, login]",
        '["billing", "login"]',
        '```json\n{"tags": ["billing", "login"]}\n```',
        "Tags: **billing**, **login**",
        "Tags:\n- billing\n- login\n\nBoth apply.",
        "1. billing\n2. login",
        "billing#login",
        '{"billing": 0.9, "login": 0.6, "card_lost": 0.1}',
        ("login", "billing"),
    ],
)
def test_tags_are_read_however_they_are_joined(reply):
    assert TagReader().labels([reply], CLASSES) == [("billing", "login")]
    assert sorted(name.lower() for name in TagReader().likely_classes({reply: 30})) == CLASSES[:2]


def test_no_tags_differs_from_no_guess():
    replies = [
        "[]",
        "None.",
        '{"tags": []}',
        (),
        "ERROR",
        "I cannot say, billing",
        "a, b",
        "a, b|c",
    ]
    expected = [(), (), (), (), None, None, ("a, b",), ("a, b", "c")]
    assert TagReader().labels(replies, ["billing", "a, b", "c"]) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([0.99, 0.95, 55, 60], [0.99, 0.95, 0.55, 0.6]),
        ([0.7, 85, 1, 0.9], [0.7, 0.85, 1, 0.9]),
        ([0.5, 1, 3, 8, 40, 90], [0.005, 0.01, 0.03, 0.08, 0.4, 0.9]),
        ([1, 50, 99], [0.01, 0.5, 0.99]),
        ([1, 3, 5], [0.2, 0.6, 1]),
        ([1, 8, "4/5"], [0.1, 0.8, 0.8]),
        ([0, -0.6931], [1, 0.5]),
        ([0.9, -1, 0.4], [0.9, np.nan, 0.4]),
        ([1, 1, 1, 55, 60], [1, 1, 1, 0.55, 0.6]),
        ([0.99, 8, 9], [0.99, np.nan, np.nan]),
        (["0.95 (high)", "~0.8", "4 out of 5", ">90%", "H"], [0.95, 0.8, 0.8, 0.9, 0.9]),
        ([0.9, 0.8, 7], [0.9, 0.8, np.nan]),
        (["High", "medium", "LOW", "very_high", "**low**", "0.7"], [0.9, 0.6, 0.3, 0.97, 0.3, 0.7]),
        (["0,5", "90 %", "NA", ""], [0.5, 0.9, np.nan, np.nan]),
    ],
)
def test_confidences_are_read_on_their_own_scales(given, expected):
    np.testing.assert_allclose(read_confidences(given, "s")[0], expected, atol=1e-4)


def test_a_confidence_that_cannot_be_read_is_noted_or_refused():
    assert "1 row as having no confidence" in read_confidences(["0.5", "eh", "NA"], "s")[1][0]
    with pytest.raises(ActboostError, match="run from -2 to"):
        read_confidences([-2, 0.5], "s")


def test_a_reply_may_state_its_confidence():
    replies = ['{"label": "a", "confidence": 0.8}', "a\n**Confidence:** High", "a (confidence 70%)"]
    shares, _ = read_confidences(stated_confidences(pl.Series([*replies, "a"])), "s")
    np.testing.assert_allclose(shares, [0.8, 0.9, 0.7, np.nan])
