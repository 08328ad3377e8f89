"""Whether a page's owner objects to training on it, by `noai` or by a TDM reservation."""

import re
from typing import NamedTuple

_NOAI = re.compile(r"(?<![\w-])noai(?![\w-])", re.IGNORECASE)


class OptOuts(NamedTuple):
    """What one place says: the HTTP headers, or the page's <meta> tags."""

    noai: bool = False
    # Whether text and data mining is reserved; None if this place does not say.
    tdm_reserved: bool | None = None


NONE_STATED = OptOuts()


def read_opt_outs(robots: str, tdm_reservation: str) -> OptOuts:
    """Each argument holds all the values of its header or tag, separated by commas."""
    if not robots and not tdm_reservation:
        return NONE_STATED
    values = {value.strip() for value in tdm_reservation.split(",")}
    reserved = True if "1" in values else False if "0" in values else None
    return OptOuts(bool(_NOAI.search(robots)), reserved)


def is_opted_out(headers: OptOuts | None, page: OptOuts | None) -> bool | None:
    """Return None if there were neither headers nor HTML to look at."""
    if headers is None and page is None:
        return None
    headers, page = headers or NONE_STATED, page or NONE_STATED
    # In the TDM Reservation Protocol the page overrides the header, also to lift a reservation.
    reserved = headers.tdm_reserved if page.tdm_reserved is None else page.tdm_reserved
    return headers.noai or page.noai or bool(reserved)
