"""An extractive summary: the sentences that best cover what a text keeps returning to."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass

from gateway_parsing.prose.words import sentences, singular, stopwords_for, words

_CANDIDATES = 500
_COVERED_WEIGHT = 0.3  # What a term is still worth once the summary has it.
_ENDINGS = tuple(".!?…।؟。！？\"'”’»」)")


@dataclass(frozen=True)
class _Sentence:
    position: int
    text: str
    terms: frozenset[str]

    def worth(self, weights: dict[str, float]) -> float:
        coverage = sum(weights[term] for term in sorted(self.terms)) / math.sqrt(len(self.terms) + 8)
        lead = 1 + 1.5 / (1 + self.position)  # Most writing states its point early.
        return coverage * lead * (1 if self.text.endswith(_ENDINGS) else 0.25)  # Or it is a heading.


def summarize_text(text: str, max_length: int, max_sentences: int | None) -> str:
    stopwords = stopwords_for(text)
    found = [
        _Sentence(position, sentence, frozenset(singular(word) for word in words(sentence) if word not in stopwords))
        for position, sentence in enumerate(dict.fromkeys(sentences(text)))
    ]
    counts = Counter(term for sentence in found for term in sentence.terms)
    weights = {term: math.log(0.5 + count) for term, count in counts.items()}
    left = heapq.nlargest(_CANDIDATES, found, key=lambda sentence: sentence.worth(weights))
    if not left:
        return ""
    # A poor sentence that happens to fit is worse than a shorter summary, or than the best one cut short.
    best = left[0]
    if sum(len(sentence.text) + 1 for sentence in found) > max_length + 1:
        left = [sentence for sentence in left if sentence.worth(weights) >= best.worth(weights) / 4]

    chosen: list[_Sentence] = []
    room = max_length
    while len(chosen) != max_sentences and (left := [each for each in left if len(each.text) <= room]):
        chosen.append(max(left, key=lambda sentence: sentence.worth(weights)))
        left.remove(chosen[-1])
        room -= len(chosen[-1].text) + 1
        for term in chosen[-1].terms:
            weights[term] *= _COVERED_WEIGHT
    chosen.sort(key=lambda sentence: sentence.position)
    return " ".join(sentence.text for sentence in chosen) or _cut(best.text, max_length)


def _cut(sentence: str, length: int) -> str:
    whole_words = sentence[:length].rpartition(" ")[0]
    return f"{whole_words.rstrip(',;:') or sentence[: length - 1]}…"
