"""Tell a login on a machine, such as git@example.org:mill.git, from an e-mail address.

A doubtful one counts as an address: ann@example.org:secret is a line of a leaked list.
"""

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import routine
from redpajama_spark.text.scanning import (
    COLON,
    DASH,
    DOT,
    SLASH,
    SPACE,
    at,
    cues,
    digits_end,
    is_alnum,
    is_letter,
    word_ends_at,
)

_TILDE, _UNDERSCORE, _AT, _STAR = b"~_@*"
_LOGINS = cues("ssh sftp mosh autossh ssh-copy-id")
_COPIES = cues("scp rsync sshfs")
_SERVICE_USERS = cues("git hg svn")
_REPOSITORY = cues(".git")
_MAIL_SCHEMES = cues("mailto mail email")
_WEB = cues("www.")
# These bound the work for each address.
_REACH, _MOST_ARGUMENTS = 200, 8


@routine
def _is_in_url(text: Bytes, start: int, end: int) -> bool:
    """Whether the name at `start` is the user or the password of scheme://user:password@host."""
    port_end = digits_end(text, end + 1) if at(text, end) == COLON else end
    has_path = at(text, port_end) == SLASH
    i, has_user = start, False
    while start - i < _REACH and SPACE < at(text, i - 1) < 0x80 and at(text, i - 1) != SLASH:
        i -= 1
        if at(text, i) == _AT or (has_user and at(text, i) == DOT and not has_path):
            return False  # What comes before is a host: http://example.org:ann@example.org
        has_user = has_user or at(text, i) == COLON
    after_scheme = at(text, i - 1) == at(text, i - 2) == SLASH and at(text, i - 3) == COLON
    is_login = i == start or has_user
    return after_scheme and is_login and not word_ends_at(text, i - 3, _MAIL_SCHEMES)


@routine
def _is_path(text: Bytes, start: int) -> bool:
    if at(text, start) in (SLASH, _TILDE):
        return True
    i, letters = start, 0
    while i - start < _REACH and (is_alnum(at(text, i)) or at(text, i) in (DOT, DASH, _UNDERSCORE)):
        letters += is_letter(at(text, i))
        i += 1
    is_folder = at(text, i) == SLASH and (letters > 0 or at(text, start) == DOT)
    is_link = word_ends_at(text, start + 4, _WEB)
    i -= at(text, i - 1) == DOT
    return (is_folder and not is_link) or word_ends_at(text, i, _REPOSITORY)


@routine
def _word_start(text: Bytes, end: int) -> int:
    start = end
    while end - start < _REACH and at(text, start - 1) > SPACE:
        start -= 1
    return start


@routine
def _is_option(text: Bytes, start: int) -> bool:
    return at(text, start) == DASH and at(text, start + 1) > SPACE


@routine
def _is_argument(text: Bytes, start: int, commands: Bytes) -> bool:
    """Whether only options, their values and file names lie between a command and `start`."""
    for _ in range(_MOST_ARGUMENTS):
        if at(text, start - 1) != SPACE:
            break
        end = start - 1
        start = _word_start(text, end)
        # In capitals it is the protocol's name, in a sentence.
        if word_ends_at(text, end, commands) and at(text, end - 1) >= ord("a"):
            return True
        is_file = False
        for i in range(start, end):
            is_file |= at(text, i) in (SLASH, _STAR) or (at(text, i) == DOT and i < end - 1)
        is_value = at(text, start - 1) == SPACE and _is_option(text, _word_start(text, start - 1))
        if not (is_file or is_value or _is_option(text, start)):
            break
    return False


@routine
def is_remote(text: Bytes, start: int, sign: int, end: int) -> bool:
    """Whether start:end, with its @ at `sign`, names a login on a machine."""
    if at(text, end) == COLON:
        is_service = sign - start <= 3 and word_ends_at(text, sign, _SERVICE_USERS)
        if is_service and is_alnum(at(text, end + 1)):
            return True
        if _is_path(text, end + 1) or _is_argument(text, start, _COPIES):
            return True
    return _is_in_url(text, start, end) or _is_argument(text, start, _LOGINS)
