# Penedo et al. 2025, "FineWeb2: One Pipeline to Scale Them All" (arXiv 2506.20920), with its
# published settings for each of 1,929 languages, which the columns fineweb2_* hold. It has none for
# English. Its thresholds on the language score were chosen for GlotLID, so they apply only with
# --set language.model=glotlid.bin. With another language model, the threshold is 0.65.
keep:
  covered_language: fineweb2_language_score IS NOT NULL
  language_score: >
    language_score >= if(contains(language, '_'), coalesce(fineweb2_language_score, 0.65), 0.65)
  word_count: doc_words BETWEEN 50 AND 100000
  hashes: doc_hash_ratio <= 0.1
  ellipses: doc_ellipsis_ratio <= 0.1
  bullet_lines: doc_frac_bullet_lines <= 0.9
  ellipsis_lines: rps_doc_frac_lines_end_with_ellipsis <= 0.3
  repeated_line_chars: doc_frac_dup_line_chars <= 0.1
  mean_word_length: doc_mean_word_length BETWEEN fineweb2_min_word_length AND fineweb2_max_word_length
  words_with_letters: doc_frac_tokens_with_letter >= fineweb2_tokens_with_letter
  stop_words: doc_stop_words >= fineweb2_stop_words
  end_mark_lines: doc_frac_end_mark_lines >= fineweb2_end_mark_lines
  newlines: (size(line_chars) - 1) / doc_tokens <= fineweb2_newlines
  repeated_lines: doc_frac_dup_lines <= fineweb2_dup_lines
  top_2gram: doc_frac_top_2gram <= fineweb2_top_2gram
  top_3gram: doc_frac_top_3gram <= fineweb2_top_3gram
  top_4gram: doc_frac_top_4gram <= fineweb2_top_4gram
  repeated_5grams: doc_frac_dup_5gram <= fineweb2_dup_5gram
  repeated_6grams: doc_frac_dup_6gram <= fineweb2_dup_6gram
  repeated_7grams: doc_frac_dup_7gram <= fineweb2_dup_7gram
  repeated_8grams: doc_frac_dup_8gram <= fineweb2_dup_8gram
  repeated_9grams: doc_frac_dup_9gram <= fineweb2_dup_9gram
  repeated_10grams: doc_frac_dup_10gram <= fineweb2_dup_10gram
edits: [mask_emails, mask_ips]
# Rehydration: a page is repeated by the size of its cluster of duplicates.
copies: fineweb2_copies
# Lakes that the first release annotated count the stop words of four languages only.
fallbacks:
  doc_stop_words: >
    CASE substr(language, 1, 3) WHEN 'de' THEN doc_stop_words_de WHEN 'deu' THEN doc_stop_words_de
    WHEN 'fr' THEN doc_stop_words_fr WHEN 'fra' THEN doc_stop_words_fr
    WHEN 'es' THEN doc_stop_words_es WHEN 'spa' THEN doc_stop_words_es
    WHEN 'it' THEN doc_stop_words_it WHEN 'ita' THEN doc_stop_words_it ELSE 2 END
needs:
  doc_stop_words: run `redpajama-spark annotate`
