"""The words and short phrases that a text is about."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from gateway_parsing.prose.words import WORD, folded, is_unspaced, sentences, singular, stopwords_for

_Key = tuple[str, ...]

_MAX_WORDS = 5
_MAX_CHARACTERS = 4


def find_keywords(text: str, limit: int) -> list[str]:
    """Best first. A phrase that recurs outranks its words, and no keyword is part of a better one."""
    stopwords = stopwords_for(text)
    spellings: defaultdict[_Key, Counter[str]] = defaultdict(Counter)
    first_seen: dict[_Key, int] = {}
    for position, sentence in enumerate(sentences(text)):
        for key, spelling in _phrases(sentence, stopwords):
            spellings[key][spelling] += 1
            first_seen.setdefault(key, position)

    def score(key: _Key) -> float:
        count = spellings[key].total()
        recurrence = count * len(key) ** 0.7 if count > 1 else 1 / len(key)
        is_name = first_seen[key] > 0 and all(spelling[0].isupper() for spelling in spellings[key])
        return float(recurrence * (1 + 1 / math.sqrt(1 + first_seen[key])) * (1.2 if is_name else 1))

    chosen: list[_Key] = []
    for key in sorted(spellings, key=score, reverse=True):
        if not any(set(key) <= set(other) or len(set(key) & set(other)) > 1 for other in chosen):
            chosen.append(key)
        if len(chosen) == limit:
            break
    # Of spellings that are equally common, the one in lower case.
    return [max(spellings[key].items(), key=lambda pair: pair[::-1])[0] for key in chosen]


def _phrases(sentence: str, stopwords: frozenset[str]) -> Iterator[tuple[_Key, str]]:
    """Every short run of words that no stopword or punctuation interrupts."""
    run: list[str] = []
    end = 0
    for match in WORD.finditer(sentence):
        word = match[0].removesuffix("'s").removesuffix("’s")
        if sentence[end : match.start()] != " ":
            run = []
        end = match.start() + len(word)
        if is_unspaced(word):
            yield from _character_runs(word, stopwords)
        elif word == "New":  # No topic by itself, but the start of many names.
            run = [word]
            continue
        elif len(word) > 1 and folded(word) not in stopwords and any(map(str.isalpha, word)):
            run = [*run, word][-_MAX_WORDS:]
            for start in range(len(run)):
                yield tuple(singular(folded(each)) for each in run[start:]), " ".join(run[start:])
            continue
        run = []


def _character_runs(run: str, stopwords: frozenset[str]) -> Iterator[tuple[_Key, str]]:
    for start in range(len(run) - 1):
        for end in range(start + 2, min(start + _MAX_CHARACTERS, len(run)) + 1):
            if not {run[start:end], run[start], run[end - 1]} & stopwords:
                yield tuple(run[start:end]), run[start:end]
