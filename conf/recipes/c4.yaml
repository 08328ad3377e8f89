# Raffel et al. 2020, "Exploring the Limits of Transfer Learning with a Unified Text-to-Text
# Transformer" (arXiv 1910.10683), with datatrove's thresholds: at least 3 words in a line and 5
# sentences in a page.
# C4's bad-word rule is left out, because it needs a word list that must be downloaded. To add it,
# write a recipe with `extends: c4` and
#   keep: {no_bad_words: rps_doc_ldnoobw_words = 0}
keep:
  english: language IN ('en', 'eng_Latn')
  not_too_long: doc_chars <= 190000
keep_lines:
  no_long_word: NOT line_has_long_word
  end_mark: line_ends_c4_mark OR line_ends_apostrophe
  line_length: line_words >= 3
  no_javascript: NOT line_has_javascript
  no_policy: NOT line_has_policy
keep_after:
  no_lorem_ipsum: line_count(line_has_lorem_ipsum) = 0
  no_curly_bracket: line_count(line_has_curly_bracket) = 0
  sentences: kept_sentences >= 5
edits: [remove_citations]
