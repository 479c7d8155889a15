"""Words that mean the same in software, so that a query for a ticket finds a tool for an issue."""

import re

from ._text import STOP_WORDS, WORD

# Only what holds for any catalogue belongs here. A word that is added for one query costs others their place.
GLOSSARY = """
create, add, make, new | delete, remove, erase, drop | update, edit, modify, change
get, read, fetch, retrieve, show, view | search, find, look up, locate, grep | run, execute, exec, evaluate
start, launch, spawn | stop, kill, terminate, cancel, abort | write, save, store | send, post | move, rename
copy, duplicate, clone | navigate, open, visit, go to | click, press, tap | type, fill, enter | extract, scrape, parse
compare, diff, difference | undo, revert, roll back, rollback | log in, login, sign in, authenticate
issue, ticket, bug | pull request, merge request, pr, mr | repository, repo | directory, folder, dir
database, db, sql | row, record | kubernetes, k8s, kubectl | javascript, js | documentation, docs, manual
configuration, config, settings, preferences | environment, env | shell, terminal, command line | log, history
status, state | metadata, info, details | url, link | website, site, web page, webpage | web, internet, online
dialog, popup, alert | image, picture, photo | screenshot, screen capture | spreadsheet, sheet, excel | email, mail
message, chat, dm | event, meeting, appointment | user, person, people, member | label, tag | task, todo
directions, route | location, place | memory, remember
"""
GROUPS = [group.split(", ") for group in re.split(r" \| |\n", GLOSSARY.strip())]
GLOSSARY_WORDS = WORD.findall(GLOSSARY)

Synonyms = dict[str, list[str]]


def synonyms(query: str) -> Synonyms:
    """For each of the glossary's phrases in the query, the other ways to say it."""
    # Not by stems, which would take `terminal` for `terminate`.
    text = f" {' '.join(WORD.findall(query.casefold()))} "
    found = {}
    for group in GROUPS:
        if said := [phrase for phrase in group if f" {phrase} " in text or f" {phrase}s " in text]:
            # The index has no stop words, so there `log in` would be any log.
            found[said[0]] = [one for one in group if one not in said and STOP_WORDS.isdisjoint(one.split())]
    return found
