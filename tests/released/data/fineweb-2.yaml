# Penedo et al. 2025, "FineWeb2: One Pipeline to Scale Them All" (arXiv 2506.20920), with its
# published thresholds for German, French, Spanish and Italian. Other languages are dropped.
# Its language scores are GlotLID's, so they apply only with --set language.model=glotlid.bin.
keep:
  covered_language: language IN ('de', 'fr', 'es', 'it', 'deu_Latn', 'fra_Latn', 'spa_Latn', 'ita_Latn')
  language_score: >
    language_score >= CASE language WHEN 'deu_Latn' THEN 0.821 WHEN 'fra_Latn' THEN 0.824
    WHEN 'spa_Latn' THEN 0.84 WHEN 'ita_Latn' THEN 0.817 ELSE 0.65 END
  word_count: doc_words BETWEEN 50 AND 100000
  hashes: doc_hash_ratio <= 0.1
  ellipses: doc_ellipsis_ratio <= 0.1
  bullet_lines: doc_frac_bullet_lines <= 0.9
  ellipsis_lines: rps_doc_frac_lines_end_with_ellipsis <= 0.3
  repeated_line_chars: doc_frac_dup_line_chars <= 0.1
edits: [mask_emails, mask_ips]
languages:
  de:
    keep:
      mean_word_length: doc_mean_word_length BETWEEN 0 AND 15
      words_with_letters: doc_frac_tokens_with_letter >= 0.774
      stop_words: doc_stop_words_de >= 2
      end_mark_lines: doc_frac_end_mark_lines >= 0
      newlines: (size(line_chars) - 1) / doc_tokens <= 0.152
      repeated_lines: doc_frac_dup_lines <= 0.263
      top_2gram: doc_frac_top_2gram <= 0.169
      top_3gram: doc_frac_top_3gram <= 0.153
      top_4gram: doc_frac_top_4gram <= 0.137
      repeated_5grams: doc_frac_dup_5gram <= 0.141
      repeated_6grams: doc_frac_dup_6gram <= 0.134
      repeated_7grams: doc_frac_dup_7gram <= 0.126
      repeated_8grams: doc_frac_dup_8gram <= 0.117
      repeated_9grams: doc_frac_dup_9gram <= 0.108
      repeated_10grams: doc_frac_dup_10gram <= 0.098
  fr:
    keep:
      mean_word_length: doc_mean_word_length BETWEEN 2 AND 11
      words_with_letters: doc_frac_tokens_with_letter >= 0.812
      stop_words: doc_stop_words_fr >= 2
      end_mark_lines: doc_frac_end_mark_lines >= 0.1
      newlines: (size(line_chars) - 1) / doc_tokens <= 0.185
      repeated_lines: doc_frac_dup_lines <= 0.264
      top_2gram: doc_frac_top_2gram <= 0.161
      top_3gram: doc_frac_top_3gram <= 0.149
      top_4gram: doc_frac_top_4gram <= 0.134
      repeated_5grams: doc_frac_dup_5gram <= 0.15
      repeated_6grams: doc_frac_dup_6gram <= 0.141
      repeated_7grams: doc_frac_dup_7gram <= 0.131
      repeated_8grams: doc_frac_dup_8gram <= 0.121
      repeated_9grams: doc_frac_dup_9gram <= 0.111
      repeated_10grams: doc_frac_dup_10gram <= 0.1
  es:
    keep:
      mean_word_length: doc_mean_word_length BETWEEN 3 AND 14
      words_with_letters: doc_frac_tokens_with_letter >= 0.825
      stop_words: doc_stop_words_es >= 2
      end_mark_lines: doc_frac_end_mark_lines >= 0.182
      newlines: (size(line_chars) - 1) / doc_tokens <= 0.138
      repeated_lines: doc_frac_dup_lines <= 0.252
      top_2gram: doc_frac_top_2gram <= 0.156
      top_3gram: doc_frac_top_3gram <= 0.14
      top_4gram: doc_frac_top_4gram <= 0.125
      repeated_5grams: doc_frac_dup_5gram <= 0.145
      repeated_6grams: doc_frac_dup_6gram <= 0.136
      repeated_7grams: doc_frac_dup_7gram <= 0.127
      repeated_8grams: doc_frac_dup_8gram <= 0.117
      repeated_9grams: doc_frac_dup_9gram <= 0.108
      repeated_10grams: doc_frac_dup_10gram <= 0.099
  it:
    keep:
      mean_word_length: doc_mean_word_length BETWEEN 3 AND 21
      words_with_letters: doc_frac_tokens_with_letter >= 0.807
      stop_words: doc_stop_words_it >= 2
      end_mark_lines: doc_frac_end_mark_lines >= 0.025
      newlines: (size(line_chars) - 1) / doc_tokens <= 0.2
      repeated_lines: doc_frac_dup_lines <= 0.246
      top_2gram: doc_frac_top_2gram <= 0.198
      top_3gram: doc_frac_top_3gram <= 0.156
      top_4gram: doc_frac_top_4gram <= 0.133
      repeated_5grams: doc_frac_dup_5gram <= 0.144
      repeated_6grams: doc_frac_dup_6gram <= 0.136
      repeated_7grams: doc_frac_dup_7gram <= 0.127
      repeated_8grams: doc_frac_dup_8gram <= 0.118
      repeated_9grams: doc_frac_dup_9gram <= 0.109
      repeated_10grams: doc_frac_dup_10gram <= 0.1
