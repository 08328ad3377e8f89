# Su et al. 2024, "Nemotron-CC: Transforming Common Crawl into a Refined Long-Horizon Pretraining
# Dataset" (arXiv 2412.02595). Each classifier ranks the pages from 0 to 19, and a page takes its
# best rank. Only the pages of lower quality must pass Gopher's and C4's rules.
# Use it together with --config nemotron-cc, which computes the two scores.
columns:
  quality: greatest(quantile_bin(dclm_score, 20), quantile_bin(edu_score, 20))
  # The paper's labels are high for 19, medium-high for 18, medium from 12, and medium-low from 7.
  good: quality >= 18
keep:
  english: language IN ('en', 'eng_Latn')
  word_count: good OR doc_words BETWEEN 50 AND 100000
  mean_word_length: good OR doc_mean_word_length BETWEEN 3 AND 10
  symbols: good OR doc_hash_ratio <= 0.1 AND doc_ellipsis_ratio <= 0.1
  bullet_lines: good OR doc_frac_bullet_lines <= 0.9
  ellipsis_lines: good OR rps_doc_frac_lines_end_with_ellipsis <= 0.3
  words_with_letters: good OR doc_frac_tokens_with_letter >= 0.8
  stop_words: good OR doc_stop_words_en >= 2
  repeated_paragraphs: good OR doc_frac_dup_paragraphs <= 0.3 AND doc_frac_dup_paragraph_chars <= 0.2
  repeated_lines: good OR doc_frac_dup_lines <= 0.3 AND doc_frac_dup_line_chars <= 0.2
  top_ngrams: >
    good OR doc_frac_top_2gram <= 0.2 AND doc_frac_top_3gram <= 0.18 AND doc_frac_top_4gram <= 0.16
  repeated_ngrams: >
    good OR doc_frac_dup_5gram <= 0.15 AND doc_frac_dup_6gram <= 0.14 AND doc_frac_dup_7gram <= 0.13
    AND doc_frac_dup_8gram <= 0.12 AND doc_frac_dup_9gram <= 0.11 AND doc_frac_dup_10gram <= 0.1
  no_lorem_ipsum: good OR rps_doc_lorem_ipsum = 0
  no_curly_bracket: good OR rps_doc_curly_bracket = 0
  sentences: good OR rps_doc_num_sentences >= 5
needs:
  dclm_score: &remedy >
    add --config nemotron-cc, which fetches two classifiers (2.8 GB), or name your own in
    scores.classifiers.dclm and scores.classifiers.edu, and run annotate
  edu_score: *remedy
