# cython: boundscheck=True, wraparound=True
"""Gathering what an HTML page shows, from its parser's events. Mail in HTML has hundreds of tags a message."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData

from pusu.mail._blanks import draws_something
from pusu.mail.rendering import styles
from pusu.mail.visible import SCREEN_LINES

cdef frozenset BLOCKS = frozenset(
    "address article aside blockquote body button caption center dd details div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hr img li main nav ol option p pre section summary table td "
    "textarea th tr ul".split()
)
cdef dict ADDRESSES = {"a": "href", "area": "href", "form": "action", "img": "src"}
cdef frozenset SPECKS = frozenset(["0", "1", "2", "0px", "1px", "2px"])  # widths of pictures that are not seen
cdef dict NO_ATTRIBUTES = {}
cdef frozenset STYLING_ATTRIBUTES = styles.STYLING_ATTRIBUTES
cdef int SHOWN = styles.SHOWN, DOUBTFUL = styles.DOUBTFUL, BLANK = styles.BLANK
cdef int GONE = styles.GONE, CODE = styles.CODE

cdef enum:  # what a tag does, as bits: one look-up is quicker than five
    IS_BLOCK = 1
    IS_STYLED = 2
    HAS_ADDRESS = 4
    IS_LINK = 8
    IS_LINE_END = 16

cdef dict ROLES = {}
for role, tags in [
    (IS_BLOCK, BLOCKS), (IS_STYLED, styles.STYLED_TAGS), (HAS_ADDRESS, ADDRESSES), (IS_LINK, ["a"]),
    (IS_LINE_END, ["br"]),
]:
    for name in tags:
        ROLES[name] = ROLES.get(name, 0) | role

# Two characters that the parser never passes on stand for the edge of a block and for <br>.
cdef Py_UCS4 BREAK_CODE = 0, LINE_CODE = 0xD800, NO_BREAK_SPACE = 0xA0
cdef str BREAK = chr(0), LINE = chr(0xD800)

cdef Py_ssize_t LENGTH_PER_CASCADE = 30  # working a style out takes as long as parsing this many characters
cdef Py_ssize_t CACHED_COST = 2_000  # a style of more characters is not kept for later pages


@cython.final
cdef class Recorder:
    """A target for lxml's parser. No tree is built, so neither depth nor text after `</html>` is a problem.

    An event is a text, a (tag, attributes) that opens an element, or None, which closes the innermost one.
    """

    cdef readonly list events
    cdef readonly list sheets  # the places in `events` of the elements that may be style sheets
    cdef readonly object data
    cdef readonly Py_ssize_t depth  # how many elements are open

    def __init__(self):
        self.events, self.sheets = [], []
        self.data = self.events.append

    @cython.binding(True)  # lxml asks for its signature
    def start(self, str tag, attributes):
        """Open an element."""
        if tag == "style" or tag == "link":
            self.sheets.append(len(self.events))
        self.events.append((tag, attributes if type(attributes) is dict else NO_ATTRIBUTES))
        self.depth += 1

    def end(self, tag):
        """Close the innermost element."""
        self.events.append(None)
        self.depth -= 1

    def close(self):
        """Close all that is open."""
        self.events += [None] * self.depth
        self.depth = 0

    def clear(self):
        """Drop the events so far."""
        self.events.clear()
        self.sheets.clear()


@cython.final
cdef class PageReader:
    """Follows one page's events."""

    cdef list pieces, hidden_pieces, sure_pieces, links, outer_roles, outer_styles
    cdef dict known_styles
    cdef object style, link, form, allowance
    cdef int state
    cdef bint folded, link_is_seen, has_doubt
    cdef Py_ssize_t state_start, link_start

    def __init__(self, allowance):
        self.pieces, self.hidden_pieces, self.sure_pieces, self.links = [], [], [], []
        self.outer_roles, self.outer_styles, self.known_styles = [], [], {}
        self.style, self.state, self.allowance = styles.PAGE_STYLE, SHOWN, allowance

    def read(self, list events not None, list rules not None):
        """Follow more events. `rules` has the style sheets' declarations for each of their elements."""
        cdef Py_ssize_t elements = 0
        for event in events:
            if event is None:
                self.end()
            elif type(event) is tuple:
                tag, attributes = <tuple>event
                self.start(tag, attributes, rules[elements] if elements < len(rules) else ())
                elements += 1
            else:
                self.pieces.append(event)  # what was unseen is cut when the state changes

    cdef int start(self, str tag, dict attributes, tuple rules) except -1:
        cdef int roles = ROLES.get(tag, 0)
        self.outer_roles.append(roles)
        self.outer_styles.append(self.style)
        cdef tuple styling = styling_attributes(attributes, roles) if attributes else ()
        if styling or rules or self.folded or roles & IS_STYLED:
            if self.state < GONE or roles & IS_STYLED:
                self.enter(self.style_of(tag, styling, rules))
        if roles & HAS_ADDRESS and self.state < GONE:
            self.read_address(tag, attributes)
        if self.form is not None and self.state < GONE and is_control(tag, attributes):
            self.links.append(self.form)
            self.form = None
        if roles & IS_BLOCK:
            self.pieces.append(BREAK)
        elif roles & IS_LINE_END:
            self.pieces.append(LINE if self.state <= DOUBTFUL else BREAK)
        return 0

    cdef int end(self) except -1:
        cdef int roles = self.outer_roles.pop()
        if roles & IS_BLOCK:
            self.pieces.append(BREAK)
        elif roles & IS_LINK:
            self.end_link()
        return self.enter(self.outer_styles.pop())

    def page(self):
        """The fields of a `Page`."""
        self.end_link()
        self.cut_unseen()
        sure = laid_out("".join(self.sure_pieces)) if self.has_doubt else ""
        return laid_out("".join(self.pieces)), laid_out("".join(self.hidden_pieces)), sure, self.links

    cdef object style_of(self, tag, tuple styling, tuple rules):
        key = (self.style, tag, styling, rules)
        style = self.known_styles.get(key)
        if style is not None:
            return style
        cdef Py_ssize_t cost = LENGTH_PER_CASCADE
        for _, value in styling:
            cost += len(value)
        for _, value, _ in rules:
            cost += len(value)
        self.allowance.style_length -= cost
        if self.allowance.style_length < 0:
            return styles.GONE_STYLE
        try:
            is_small = cost + len(rules) <= CACHED_COST
            style = styles.cached_style_of(*key) if is_small else styles.style_of(*key)
        except RecursionError:  # brackets nested a thousand deep
            self.allowance.style_length = -1
            style = styles.GONE_STYLE
        self.known_styles[key] = style
        return style

    cdef int read_address(self, str tag, dict attributes) except -1:
        address = attributes.get(ADDRESSES[tag])
        if not address:
            return 0
        if tag == "a":
            self.end_link()
            self.link, self.link_start, self.link_is_seen = address, len(self.pieces), False
        elif tag == "form":  # it counts once it has something to fill in or to press
            self.form = address
        elif not (attributes.get("width") in SPECKS or attributes.get("height") in SPECKS):
            self.links.append(address)
            self.link_is_seen = True
        return 0

    cdef int end_link(self) except -1:
        """A link counts only if there is something to click on."""
        if self.link is None:
            return 0
        self.cut_unseen()
        if self.link_is_seen or has_ink(self.pieces[self.link_start:]):
            self.links.append(self.link)
        self.link = None
        return 0

    cdef int enter(self, style) except -1:
        if style is self.style:
            return 0
        cdef int state = style.state
        if state != self.state:
            self.cut_unseen()
        self.style, self.state, self.folded = style, state, style.folded
        return 0

    cdef int cut_unseen(self) except -1:
        """Take out the text since the last cut, unless it was shown."""
        cdef list unseen
        if self.state == SHOWN:
            self.sure_pieces += self.pieces[self.state_start:]
        elif self.state == DOUBTFUL:
            unseen = self.pieces[self.state_start:]
            self.has_doubt = self.has_doubt or has_ink(unseen)
            if BREAK in unseen:
                self.sure_pieces.append(BREAK)
        elif self.state_start < len(self.pieces):
            unseen = self.pieces[self.state_start:]
            del self.pieces[self.state_start:]
            if self.state != CODE:
                self.hidden_pieces += unseen
                self.hidden_pieces.append(" ")
            if self.state < GONE and (self.state == BLANK or BREAK in unseen):
                gap = BREAK if BREAK in unseen else " "
                self.pieces.append(gap)
                self.sure_pieces.append(gap)
            self.link_start = min(self.link_start, len(self.pieces))
        self.state_start = len(self.pieces)
        return 0


cdef bint is_control(str tag, dict attributes) except -1:
    return tag == "button" or (tag == "input" and attributes.get("type", "").lower() != "hidden")


cdef bint has_ink(list pieces) except -1:
    for piece in pieces:
        if piece is not LINE and draws_something(piece):
            return True
    return False


cdef tuple styling_attributes(dict attributes, int roles):
    cdef tuple found = ()
    for name, value in attributes.items():
        if name in STYLING_ATTRIBUTES:
            found += ((name, value),)
    if roles & IS_LINK and "href" in attributes:
        found += (("href", ""),)  # a link has a colour of its own, wherever it leads
    return found


cdef str laid_out(str text):
    """One space for each run of white space, one line end where a run has a break, and neither at the ends.

    A run of more empty lines than a screen holds is kept at that length.
    """
    # Nothing is written but in place of a character that was read, so the text's length is enough.
    cdef Py_UCS4* out = <Py_UCS4*>PyMem_Malloc((len(text) + 1) * sizeof(Py_UCS4))
    cdef Py_UCS4 code, gap = 0
    cdef Py_ssize_t length = 0, lines = 0, screen_lines = SCREEN_LINES
    cdef bint has_space = False  # a block with only a no-break space in it makes an empty line
    if out == NULL:
        raise MemoryError()
    try:
        for code in text:
            if c" " < code < 0x7F and not gap:  # by far the usual case
                out[length] = code
                length += 1
            elif code == BREAK_CODE or code == LINE_CODE:
                if code == LINE_CODE or has_space:
                    lines += 1
                gap, has_space = "\n", False
            elif code.isspace():
                has_space = has_space or code == NO_BREAK_SPACE
                if not gap:
                    gap = " "
            else:
                if gap and length:
                    for _ in range(screen_lines if lines >= screen_lines else 1):
                        out[length] = gap
                        length += 1
                out[length] = code
                length += 1
                gap, lines, has_space = 0, 0, False
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, out, length)
    finally:
        PyMem_Free(out)
