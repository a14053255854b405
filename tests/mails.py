"""Small mails for the tests, and a filter's worth of them."""

import random
import re
from email.message import EmailMessage

from hypothesis import strategies as st

SPAM_WORDS = "winner prize cheap pills casino bonus offer claim free loan urgent jackpot discount bitcoin"
HAM_WORDS = "meeting agenda minutes patch review lunch budget draft thursday release notes garden train"
COMMON_WORDS = "the your for and this with today please you now we have"
OUR_FIELDS = re.compile(rb"(?m)^X-(?:Pusu|Spam-Flag|Spam-Level|Spam-Status): .*\n")


def mail(body=b"hello\n", **fields):
    """A raw mail. `content_type="..."` gives a Content-Type field; text is written as UTF-8."""
    fields = {"from": "ann@example.org", "to": "bo@example.net", "subject": "Greetings"} | fields
    lines = [
        f"{name.replace('_', '-').title()}: ".encode() + as_bytes(value) for name, value in fields.items()
    ]
    return b"\n".join([*lines, b"", as_bytes(body)])


def as_bytes(value):
    return value.encode() if isinstance(value, str) else value


def multipart(subtype, *parts, boundary="cut", **fields):
    body = b"".join(b"--%s\n%s\n" % (boundary.encode(), as_bytes(part)) for part in parts)
    content_type = f'multipart/{subtype}; boundary="{boundary}"'
    return mail(body + b"--%s--\n" % boundary.encode(), content_type=content_type, **fields)


def with_attachment(name):
    message = EmailMessage()
    message.set_content("see the file")
    message.add_attachment(b"secret bytes", maintype="application", subtype="pdf", filename=name)
    return message.as_bytes()


def generated(label, number):
    """One of endless different mails, which a filter easily learns to tell apart."""
    pick = random.Random(f"{label}{number}")
    own = (SPAM_WORDS if label == "spam" else HAM_WORDS).split()
    words = pick.choices(own, k=25) + pick.choices(COMMON_WORDS.split(), k=25)
    pick.shuffle(words)
    sender = f"{pick.choice(own)}@{pick.choice(own)}.example"
    subject = " ".join(pick.sample(own, 3))
    return mail(" ".join(words) + "\n", subject=subject, message_id=f"<{number}@{label}>", **{"from": sender})


def teach(path, labels=("ham", "spam"), each=300, **options):
    """Make a filter whose two labels stand for good mail and spam."""
    import pusu
    from pusu.mail.message import parse_with_fingerprint
    from pusu.sources.example import Example

    examples = []
    for label, kind in zip(labels, ("ham", "spam"), strict=False):
        for number in range(each):
            document, key = parse_with_fingerprint(generated(kind, number))
            examples.append(Example(document, label, key=key))
    with pusu.Filter(path, **options) as taught:
        taught.learn_examples(examples)
    return path


SPAM, HAM = generated("spam", -1), generated("ham", -1)

_FRAGMENTS = [
    *(
        b"\n",
        b"\n\n",
        b"\r\n",
        b"\r",
        b" ",
        b"\t",
        b"\0",
        b"\xff\xfe",
        b"\xc4\xe3",
        b"\xef\xbb\xbf",
        b'"',
        b"=",
    ),
    *(b"From x@y\n", b"From: ", b"Subject: ", b"Received: from ", b"Date: ", b"Message-ID: <", b"To: "),
    *(
        b"\nContent-Type: multipart/mixed; boundary=b\n",
        b"\n--b\n",
        b"\n--b--\n",
        b"\nContent-Type: text/html",
    ),
    *(b"\nContent-Type: message/rfc822\n", b"; charset=", b"utf-7", b"utf-16", b"idna", b"+2AA-", b"gb2312"),
    *(b"\nContent-Transfer-Encoding: base64\n", b"\nContent-Transfer-Encoding: quoted-printable\n"),
    *(
        b"=?utf-8?b?",
        b"=?x?q?",
        b"?=",
        b"; name*0*=",
        b"; name*=",
        b"utf-8''",
        b"%ff",
        b"<a href=",
        b"http://[",
    ),
    *(b"<p>", b"</html>", b"<!--", b"&#xd800;", b"<script>"),
]
# Bytes that look enough like a mail to reach every branch of a parser.
garbled_mails = st.lists(st.sampled_from(_FRAGMENTS) | st.binary(max_size=6), max_size=40).map(b"".join)
