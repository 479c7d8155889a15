import itertools

from hypothesis import given
from hypothesis import strategies as st

from gateway.protocol.codec import dumps, loads
from gateway.protocol.framing import LineFramer

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def fed_in_pieces(stream, cuts, limit):
    lines, overflows = [], []
    framer = LineFramer(lines.append, overflows.append, limit)
    edges = [0, *sorted(cuts), len(stream) + max(cuts, default=0)]
    for start, end in itertools.pairwise(edges):
        framer.feed(stream[start:end])
    framer.flush()
    return lines, overflows


@given(st.lists(VALUES, max_size=5), st.lists(st.integers(0, 200)), st.sampled_from([b"\n", b"\r\n", b"\n\n"]))
def test_messages_survive_however_the_stream_is_cut(values, cuts, ending):
    lines, _ = fed_in_pieces(ending.join(map(dumps, values)), cuts, limit=10**6)
    assert list(map(loads, lines)) == values


@given(st.lists(st.integers(1, 40), max_size=8), st.lists(st.integers(0, 200)))
def test_a_long_line_is_reported_once_and_costs_no_other(lengths, cuts):
    lines, overflows = fed_in_pieces(b"\n".join(b"x" * length for length in lengths), cuts, limit=20)
    assert list(map(len, lines)) == [length for length in lengths if length <= 20]
    assert len(overflows) == len(lengths) - len(lines)
