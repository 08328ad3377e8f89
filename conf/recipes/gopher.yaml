# Rae et al. 2021, "Scaling Language Models: Methods, Analysis & Insights from Training Gopher"
# (arXiv 2112.11446): the quality and repetition rules, measured as datatrove measures them.
# It is made for English. The rule `stop_words` looks for English words, and so drops nearly all
# pages in other languages.
keep:
  word_count: doc_words BETWEEN 50 AND 100000
  mean_word_length: doc_mean_word_length BETWEEN 3 AND 10
  hashes: doc_hash_ratio <= 0.1
  ellipses: doc_ellipsis_ratio <= 0.1
  bullet_lines: doc_frac_bullet_lines <= 0.9
  ellipsis_lines: rps_doc_frac_lines_end_with_ellipsis <= 0.3
  words_with_letters: doc_frac_tokens_with_letter >= 0.8
  stop_words: doc_stop_words_en >= 2

  repeated_paragraphs: doc_frac_dup_paragraphs <= 0.3
  repeated_paragraph_chars: doc_frac_dup_paragraph_chars <= 0.2
  repeated_lines: doc_frac_dup_lines <= 0.3
  repeated_line_chars: doc_frac_dup_line_chars <= 0.2
  top_2gram: doc_frac_top_2gram <= 0.2
  top_3gram: doc_frac_top_3gram <= 0.18
  top_4gram: doc_frac_top_4gram <= 0.16
  repeated_5grams: doc_frac_dup_5gram <= 0.15
  repeated_6grams: doc_frac_dup_6gram <= 0.14
  repeated_7grams: doc_frac_dup_7gram <= 0.13
  repeated_8grams: doc_frac_dup_8gram <= 0.12
  repeated_9grams: doc_frac_dup_9gram <= 0.11
  repeated_10grams: doc_frac_dup_10gram <= 0.1
