# This project's own recipe, after Common Pile and Apertus (arXiv 2509.14233):
# the pages of `default` that carry a Creative Commons licence, and whose owners have not opted out.
# It needs WARC files. A page's link may license only a picture on it, so this is no legal clearance.
# To leave out the licences that forbid commercial use or changes, extend it with
#   keep: {free: NOT (contains(license, '-nc') OR contains(license, '-nd'))}
extends: default
keep:
  not_opted_out: NOT opted_out
  robots_txt: NOT robots_blocked
  licensed: license IS NOT NULL
fallbacks: {robots_blocked: false}
needs:
  robots_blocked: add --set scores.robots.input=CRAWL with the newest crawl's id, and run annotate
