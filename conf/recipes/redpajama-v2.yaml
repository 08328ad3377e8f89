# Weber et al. 2024, "RedPajama: an Open Dataset for Training Large Language Models" (arXiv
# 2411.12372). The data set has no official recipe. This one combines the three examples on its data
# set card: Gopher's rules, C4's rules and RedPajama-V1's classifier. It uses RedPajama-V2's own
# signals.
keep:
  covered_language: language IN ('en', 'de', 'fr', 'es', 'it')
  word_count: rps_doc_word_count BETWEEN 50 AND 100000
  mean_word_length: rps_doc_mean_word_length BETWEEN 3 AND 10
  symbols: rps_doc_symbol_to_word_ratio <= 0.1
  bullet_lines: line_mean(rps_lines_start_with_bulletpoint) <= 0.9
  top_2gram: rps_doc_frac_chars_top_2gram <= 0.2
  sentences: rps_doc_num_sentences >= 3
  no_bad_words: rps_doc_ldnoobw_words = 0
  no_lorem_ipsum: rps_doc_lorem_ipsum = 0
languages:
  en:
    keep:
      classifier: rps_doc_ml_wikiref_score >= 0.25
needs:
  rps_doc_ml_wikiref_score: >
    add --set scores.classifiers.wikiref=classifiers/en/wikiref.model.bin, which fetches the
    classifier, and run annotate. To do without it, use a recipe file with
    `extends: redpajama-v2` and `keep: {classifier: null}`.
