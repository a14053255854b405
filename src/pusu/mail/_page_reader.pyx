"""Gathering what an HTML page shows, from its parser's events. Mail in HTML has hundreds of tags a message."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData

import re

cdef frozenset BLOCKS = frozenset(
    "address article aside blockquote body br button caption center dd details div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hr img li main nav ol option p pre section summary table td "
    "textarea th tr ul".split()
)
cdef frozenset NEVER_SHOWN = frozenset({"iframe", "noembed", "noframes", "script", "style", "template", "title"})
cdef dict ADDRESSES = {"a": "href", "area": "href", "form": "action", "iframe": "src", "img": "src"}
cdef object HIDING = re.compile(
    r";\s*+(?:display\s*:\s*none|visibility\s*:\s*hidden|opacity\s*:\s*0(?![.\d]*[1-9]))"
)
cdef object FONT_SIZE = re.compile(r"font-size\s*:\s*(0(?![.\d]*[1-9]))?")
cdef str BREAK = "\0"  # the parser never passes this character on

# Layouts often set font-size:0 on a box and a real size inside it, so tiny text differs from hidden text.
cdef enum:
    SHOWN, TINY, HIDDEN


@cython.final
cdef class PageReader:
    """A target for lxml. No tree is built, so neither depth nor text after `</html>` is a problem."""

    cdef readonly object data
    cdef list pieces, links, outer_states
    cdef int state
    cdef Py_ssize_t state_start

    def __init__(self):
        self.pieces, self.links, self.outer_states = [], [], []
        self.data = self.pieces.append  # all text is taken; what was unseen is cut when the state changes

    @cython.binding(True)  # lxml asks for its signature
    def start(self, tag, attributes):
        self.outer_states.append(self.state)
        if tag in NEVER_SHOWN:
            self.enter(HIDDEN)
        if attributes:
            self.read_attributes(tag, attributes)
        if tag in BLOCKS:
            self.pieces.append(BREAK)

    def end(self, tag):
        if tag in BLOCKS:
            self.pieces.append(BREAK)
        cdef int outer = self.outer_states.pop()
        if outer != self.state:
            self.enter(outer)

    def close(self):
        """The page's text and links. The reader is then ready for the next page."""
        self.enter(SHOWN)
        page = laid_out("".join(self.pieces)), self.links
        self.pieces.clear()
        self.links, self.outer_states, self.state_start = [], [], 0
        return page

    cdef int read_attributes(self, tag, attributes) except -1:
        if address := attributes.get(ADDRESSES.get(tag)):
            self.links.append(address)
        if "hidden" in attributes:
            self.enter(HIDDEN)
        elif "style" in attributes and self.state != HIDDEN:
            style = attributes["style"].lower()
            if HIDING.search(f";{style}"):
                self.enter(HIDDEN)
            elif size := FONT_SIZE.search(style):
                self.enter(TINY if size[1] else SHOWN)
        return 0

    cdef int enter(self, int state) except -1:
        if self.state != SHOWN:
            still_breaks = self.state == TINY and BREAK in self.pieces[self.state_start:]
            self.pieces[self.state_start:] = [BREAK] if still_breaks else []
        self.state, self.state_start = state, len(self.pieces)
        return 0


cdef str laid_out(str text):
    """One space for each run of white space, one line end where a run has a break, and neither at the ends."""
    cdef Py_UCS4* out = <Py_UCS4*>PyMem_Malloc(len(text) * sizeof(Py_UCS4))
    cdef Py_UCS4 code, gap = 0
    cdef Py_ssize_t length = 0
    if out == NULL:
        raise MemoryError()
    try:
        for code in text:
            if code == 0:
                gap = "\n"
            elif not code.isspace():
                if gap and length:
                    out[length] = gap
                    length += 1
                out[length], gap = code, 0
                length += 1
            elif not gap:
                gap = " "
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, out, length)
    finally:
        PyMem_Free(out)
