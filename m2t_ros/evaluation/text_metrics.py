"""Metrics for free-text answers and captions."""

import logging
import re
import shutil
import threading
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any

log = logging.getLogger(__name__)

NUMBER_WORDS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty",
)  # fmt: skip
CANONICAL_WORDS = {str(value): word for value, word in enumerate(NUMBER_WORDS)} | {
    "23": "twenty-three", "none": "zero", "backwards": "backward", "oclock": "o'clock",
    # Misspellings in the reference answers, which the published scoring scripts correct.
    "letf": "left", "let": "left", "rigth": "right", "rght": "right", "behine": "behind", "tehre": "there",
    "chai": "chair", "wasing": "washing", "waslked": "walked",
}  # fmt: skip
MAX_CAPTION_TOKENS = 30


def normalize_answer(text: str) -> str:
    """Return `text` in lower case, without articles and most punctuation, and with small numbers as words."""
    text = " ".join(re.sub(r"[^a-z0-9,'\s:-]", "", text.lower()).split()).replace("o' clock", "o'clock")
    text = re.sub(r"\w+", lambda match: CANONICAL_WORDS.get(match[0], match[0]), text)
    text = re.sub(r"\b([a-z]+)\d\b", r"\1", text)
    return re.sub(r"\b(an?|the) (?=[a-z])", "", text)


def normalize_caption(text: str) -> str:
    """Return the tokens of `text` between start and end tokens, which Scan2Cap's published scores include."""
    return " ".join(["sos", *re.findall(r"\w+|[^\w\s]", text.lower())[:MAX_CAPTION_TOKENS], "eos"])


def compute_exact_match_scores(texts: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Return the fraction of `texts` that equal a reference, and that contain or are contained in one.

    An empty text or reference matches nothing.
    """
    exact_matches = []
    refined_matches = []
    for text, text_references in zip(texts, references, strict=True):
        candidates = [reference for reference in text_references if reference and text]
        exact_matches.append(text in candidates)
        refined_matches.append(any(_is_substring_match(text, reference) for reference in candidates))
    return {"exact match": fmean(exact_matches), "refined exact match": fmean(refined_matches)}


def compute_ngram_scores(texts: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Return corpus-level BLEU, ROUGE-L and CIDEr, and METEOR if Java is installed."""
    from pycocoevalcap.bleu.bleu import Bleu  # installed by the extra "eval"
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    references_by_index = dict(enumerate(map(list, references)))
    texts_by_index = {index: [text] for index, text in enumerate(texts)}
    bleu_scores, _ = Bleu(4).compute_score(references_by_index, texts_by_index, verbose=0)
    scores = {"BLEU-1": bleu_scores[0], "BLEU-4": bleu_scores[3]}
    for name, scorer in {"METEOR": _start_meteor(), "ROUGE-L": Rouge(), "CIDEr": Cider()}.items():
        if scorer:
            scores[name] = float(scorer.compute_score(references_by_index, texts_by_index)[0])
    return scores


def _is_substring_match(text: str, reference: str) -> bool:
    shorter, longer = sorted((text.replace(" ", ""), reference.replace(" ", "")), key=len)
    return shorter in longer


@cache
def _start_meteor() -> Any:
    from pycocoevalcap.meteor.meteor import Meteor

    if not shutil.which("java"):
        log.warning("METEOR is omitted, because it needs Java: sudo apt install default-jre-headless")
        return None
    meteor = Meteor()
    meteor.lock = threading.RLock()  # its own lock stays acquired after an exception, which deadlocks at exit
    return meteor
