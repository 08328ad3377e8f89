# This project's own recipe. It applies the ideas of Gopher (Rae et al. 2021, arXiv 2112.11446) to
# signals that mean the same in every script. It needs no word list and no model, and it changes no
# text.
keep:
  word_count: doc_words BETWEEN 50 AND 100000
  word_length: doc_mean_word_length <= 15
  mostly_letters: doc_frac_letter_chars >= 0.6
  words_with_letters: doc_frac_words_with_letter >= 0.7
  not_garbled: doc_frac_garbled_chars <= 0.01
  hashes: doc_hash_ratio <= 0.1
  ellipses: doc_ellipsis_ratio <= 0.1
  bullet_lines: doc_frac_list_lines <= 0.9
  ellipsis_lines: doc_frac_ellipsis_lines <= 0.3
  prose_lines: doc_words / doc_lines >= 4
  no_lorem_ipsum: rps_doc_lorem_ipsum < 0.0003
  repeated_lines: doc_frac_dup_lines <= 0.4
  repeated_line_chars: doc_frac_dup_line_chars <= 0.2
  top_2gram: doc_frac_top_2gram <= 0.2
  top_4gram: doc_frac_top_4gram <= 0.2
  repeated_5grams: doc_frac_dup_5gram <= 0.3
  repeated_10grams: doc_frac_dup_10gram <= 0.2
