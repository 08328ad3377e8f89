"""What an element says it is for, by its tag or by the usual words in its class, id and role."""

import numpy as np

from redpajama_spark.extract.html.choose.words import stem_key
from redpajama_spark.extract.html.lookup import key_of, make_table
from redpajama_spark.extract.html.parse.tags import TAG_COUNT, tag_ids

# Role: (tags, words). Only a word's first six letters count.
_ROLES = {
    "menu": ("nav menu", "nav navbar navigation navi menu menubar submenu topnav subnav dropdown "
             "breadcrumb crumb crumbs pagination pager paging toolbar topbar toc skip"),
    "footer": ("footer", "footer foot colophon copyright ntinfo"),
    "notice": ("dialog", "cookie consent gdpr modal popup dialog overlay newsletter subscribe "
               "signup login paywall"),
    "sidebar": ("aside", "sidebar idebar aside side rail widget complementary"),
    "comments": ("", "comment omment mments respond reply replies disqus kommentar"),
    "sharing": ("", "share shares sharing sharedaddy social follow facebook twitter print"),
    "related": ("", "related elated recommended similar outbrain taboola"),
    "teasers": ("", "teaser popular trending recent latest more promo next prev previous"),
    "advert": ("", "ad ads adv advert sponsor banner cta signature"),
    "header": ("header", "header masthead logo"),
    "byline": ("time address", "meta byline author date time timestamp published tags tag "
               "category bio info"),
    "caption": ("figure figcaption", "caption aption credit credits photo image gallery video"),
    "control": ("form button label", "form search button btn filter filters"),
    "unseen": ("noscript", "hidden hide sr screen visually invisible tooltip"),
    "content": ("", "content ontent entry post article story text body prose markdown"),
    "article": ("article", "lebody"),
    "main": ("main", "main"),
    "list": ("li dd dt", ""),
    "table": ("table", ""),
    "quote": ("blockquote", ""),
    "panel": ("details", "tab tabs tabpanel panel pane region accordion collapse toggle expand "
              "spoiler faq answer"),
}  # fmt: skip

ROLE_COUNT = len(_ROLES)
# Bit masks: the roles that are seldom content, and among them the ones that never are.
BOILERPLATE = (1 << list(_ROLES).index("header")) - 1
NEVER_CONTENT = (1 << list(_ROLES).index("sidebar")) - 1
RELATED = 1 << list(_ROLES).index("related")
BESIDE = 1 << list(_ROLES).index("sidebar") | 1 << list(_ROLES).index("teasers")
# A hidden element with this role is one that a reader opens with a click.
PANEL = 1 << list(_ROLES).index("panel")

TAG_ROLES = np.zeros(TAG_COUNT, np.int32)
_stem_roles: dict[int, int] = {}
for _role, (_tags, _words) in enumerate(_ROLES.values()):
    TAG_ROLES[tag_ids(_tags)] |= 1 << _role
    _stem_roles |= {stem_key(word): 1 << _role for word in _words.split()}
STEM_ROLES = make_table(_stem_roles)

# For notices that no markup gives away. A cookie notice has a word from each of groups 1 and 2,
# and a copyright notice from each of 4 and 8. Currencies share the table, to save a look-up.
CURRENCY = 16
_NOTICE_WORDS = {
    1: "cookie cookies",
    2: "accept agree consent policy website site browsing akzeptieren zustimmen webseite "
    "acceptez aceptar sitio sito strona",
    4: "rights rechte droits derechos diritti direitos права",
    8: "reserved vorbehalten réservés reservados riservati защищены",
    4 | 8: "©",
    CURRENCY: "$ € £ ¥ ₹ ₽ zł",
}
NOTICE_WORDS = make_table(
    {key_of(word): bits for bits, words in _NOTICE_WORDS.items() for word in words.split()}
)
