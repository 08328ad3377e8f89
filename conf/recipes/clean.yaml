# This project's own recipe for text of any script, from WET, WARC or elsewhere. It cuts boilerplate
# and repeated lines, and then judges what is left. It needs no download. See docs/clean.md.
keep:
  not_garbled: doc_frac_garbled_chars <= 0.01
  # Spam shows in its menus and links as much as in its text, so all lines count here.
  not_spam: doc_spam_terms < 8 OR doc_spam_terms < 0.003 * doc_words
  no_lorem_ipsum: rps_doc_lorem_ipsum < 0.0003
  # Repeated lines are cut below, so only what repeats besides them counts.
  repeated_phrases: doc_frac_dup_10gram - doc_frac_dup_line_chars <= 0.4
keep_lines:
  main_text: line_main_score >= 60
  no_server_error: line_server_error = 0
  # Code and tables repeat short lines for good reason.
  no_repeat: NOT line_is_repeat OR line_words < 8 OR line_has_curly_bracket
keep_after:
  word_count: kept_words BETWEEN 50 AND 100000
  word_length: kept_chars / kept_words <= 20
  prose_lines: kept_words / kept_lines >= 3
