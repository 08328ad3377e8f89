# Written by record.py with the first release.
corpus:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  - language
  columns:
    id: string
    url: string
    text: string
    text_bytes: integer
    cluster_size: long
    kept_lines: string
    splices: array<struct<start integer, end integer, text string>>
    snapshot: string
    language: string
documents:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  - language
  columns:
    id: string
    url: string
    domain: string
    title: string
    date: timestamp
    text: string
    language_score: double
    source: string
    batch: integer
    metadata: string
    record_id: string
    refers_to: string
    record_length: long
    digest: string
    http_status: integer
    content_type: string
    charset: string
    truncated: string
    language_label: string
    imported_id: string
    snapshot: string
    language: string
duplicates:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  - language
  columns:
    id: string
    cluster_id: string
    cluster_size: long
    similarity: double
    snapshot: string
    language: string
rejects:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  columns:
    id: string
    source: string
    position: long
    url: string
    reason: string
    detail: string
    batch: integer
    snapshot: string
release_copies:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - release
  - snapshot
  - language
  columns:
    id: string
    url: string
    text: string
    text_bytes: integer
    cluster_size: long
    kept_lines: string
    splices: array<struct<start integer, end integer, text string>>
    snapshot: string
    language: string
    release: string
release_sources:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - release
  columns:
    id_prefix: string
    documents: long
    digest: long
    release: string
releases:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - release
  columns:
    id: string
    cluster_size: long
    kept_lines: string
    splices: array<struct<start integer, end integer, text string>>
    snapshot: string
    language: string
    release: string
removed:
  format: '1'
  protocol:
  - 1
  - 2
  partitions: []
  columns:
    removal: integer
    time: timestamp
    reason: string
    target: string
    id: string
    url: string
    snapshot: string
    language: string
runs:
  format: '1'
  protocol:
  - 1
  - 2
  partitions: []
  columns:
    run: long
    stage: string
    status: string
    build: integer
    started: timestamp
    ended: timestamp
    cpu_seconds: double
    code_version: string
    settings: string
    recipe: string
    models: string
    versions_read: string
    versions_written: string
    counts: string
    state: string
scores_listed_blocked:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  - language
  columns:
    id: string
    batch: integer
    listed_blocked: boolean
    snapshot: string
    language: string
signals:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  - language
  columns:
    id: string
    url: string
    domain: string
    date: timestamp
    batch: integer
    digest: string
    language_score: double
    text_hash: binary
    rps_doc_word_count: integer
    rps_doc_mean_word_length: double
    rps_doc_frac_unique_words: double
    rps_doc_unigram_entropy: double
    rps_doc_num_sentences: integer
    rps_doc_symbol_to_word_ratio: double
    rps_doc_frac_all_caps_words: double
    rps_doc_frac_no_alph_words: double
    rps_doc_stop_word_fraction: double
    rps_doc_frac_lines_end_with_ellipsis: double
    rps_doc_curly_bracket: double
    rps_doc_lorem_ipsum: double
    rps_doc_ldnoobw_words: integer
    rps_doc_frac_chars_top_2gram: double
    rps_doc_frac_chars_top_3gram: double
    rps_doc_frac_chars_top_4gram: double
    rps_doc_frac_chars_dupe_5grams: double
    rps_doc_frac_chars_dupe_6grams: double
    rps_doc_frac_chars_dupe_7grams: double
    rps_doc_frac_chars_dupe_8grams: double
    rps_doc_frac_chars_dupe_9grams: double
    rps_doc_frac_chars_dupe_10grams: double
    rps_lines_num_words: array<integer>
    rps_lines_javascript_counts: array<integer>
    rps_lines_numerical_chars_fraction: array<double>
    rps_lines_uppercase_letter_fraction: array<double>
    rps_lines_ending_with_terminal_punctution_mark: array<integer>
    rps_lines_start_with_bulletpoint: array<integer>
    doc_chars: integer
    doc_tokens: integer
    doc_words: integer
    doc_mean_word_length: double
    doc_hash_ratio: double
    doc_ellipsis_ratio: double
    doc_frac_tokens_with_letter: double
    doc_frac_words_with_letter: double
    doc_frac_letter_chars: double
    doc_frac_unspaced_chars: double
    doc_frac_garbled_chars: double
    doc_stop_words_en: integer
    doc_stop_words_de: integer
    doc_stop_words_fr: integer
    doc_stop_words_es: integer
    doc_stop_words_it: integer
    doc_chunks: integer
    doc_mean_chunk_length: double
    doc_frac_chunks_without_letter: double
    doc_symbol_chunk_ratio: double
    doc_stop_chunks_en: integer
    doc_lines: integer
    doc_frac_bullet_lines: double
    doc_frac_list_lines: double
    doc_frac_ellipsis_lines: double
    doc_frac_end_mark_lines: double
    doc_frac_short_lines: double
    doc_frac_dup_lines: double
    doc_frac_dup_line_chars: double
    doc_frac_repeated_lines: double
    doc_frac_repeated_line_chars: double
    doc_frac_dup_paragraphs: double
    doc_frac_dup_paragraph_chars: double
    doc_frac_repeated_paragraphs: double
    doc_frac_repeated_paragraph_chars: double
    doc_frac_top_2gram: double
    doc_frac_top_3gram: double
    doc_frac_top_4gram: double
    doc_frac_dup_5gram: double
    doc_frac_dup_6gram: double
    doc_frac_dup_7gram: double
    doc_frac_dup_8gram: double
    doc_frac_dup_9gram: double
    doc_frac_dup_10gram: double
    line_ends: array<integer>
    line_chars: array<integer>
    line_words: array<integer>
    line_sentences: array<integer>
    line_first_equal: array<integer>
    line_flags: array<integer>
    edit_spans: array<struct<kind byte, start integer, end integer, line integer>>
    snapshot: string
    language: string
signatures:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  - language
  columns:
    id: string
    batch: integer
    text_hash: binary
    digest: string
    minhash: binary
    snapshot: string
    language: string
sources:
  format: '1'
  protocol:
  - 1
  - 2
  partitions:
  - snapshot
  columns:
    snapshot: string
    source: string
    id_prefix: string
    uri: string
    status: string
    records: long
    documents: long
    rejected: long
    skipped: long
    reject_reasons: string
    error: string
    kind: string
    size: long
    repaired_as: string
    batch: integer
