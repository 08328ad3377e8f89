# Li et al. 2024, "DataComp-LM: In search of the next generation of training sets for language
# models" (arXiv 2406.11794): the rules of DCLM-Baseline, followed by its classifier.
# Use it together with --config dclm, which computes the classifier's score.
keep:
  english: language IN ('en', 'eng_Latn') AND language_score > 0.65
  word_count: doc_words BETWEEN 50 AND 100000
  mean_word_length: doc_mean_chunk_length BETWEEN 3 AND 10
  symbols: doc_symbol_chunk_ratio <= 0.1
  bullet_lines: doc_frac_list_lines <= 0.9
  ellipsis_lines: doc_frac_ellipsis_lines <= 0.3
  words_with_letters: doc_frac_chunks_without_letter <= 0.2
  stop_words: doc_stop_chunks_en >= 2
  repeated_paragraphs: doc_frac_repeated_paragraphs <= 0.3
  repeated_paragraph_chars: doc_frac_repeated_paragraph_chars <= 0.2
  repeated_lines: doc_frac_repeated_lines <= 0.3
  repeated_line_chars: doc_frac_repeated_line_chars <= 0.2
  top_2gram: rps_doc_frac_chars_top_2gram <= 0.2
  top_3gram: rps_doc_frac_chars_top_3gram <= 0.18
  top_4gram: rps_doc_frac_chars_top_4gram <= 0.16
  repeated_5grams: rps_doc_frac_chars_dupe_5grams <= 0.15
  repeated_6grams: rps_doc_frac_chars_dupe_6grams <= 0.14
  repeated_7grams: rps_doc_frac_chars_dupe_7grams <= 0.13
  repeated_8grams: rps_doc_frac_chars_dupe_8grams <= 0.12
  repeated_9grams: rps_doc_frac_chars_dupe_9grams <= 0.11
  repeated_10grams: rps_doc_frac_chars_dupe_10grams <= 0.1
keep_lines:
  not_uppercase: NOT line_is_uppercase
  not_digits: NOT line_is_digits
  not_a_counter: NOT line_is_counter
  two_words: line_words >= 2 OR line_is_blank
keep_after:
  little_removed: kept_words / doc_chunks >= 0.95
  classifier: dclm_score >= 0.018112
needs:
  dclm_score: >
    add --config dclm, which fetches DCLM's classifier (2.4 GB), and run annotate. To do without
    it, use a recipe file with `extends: dclm` and `keep_after: {classifier: null}`.
