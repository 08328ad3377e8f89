# Written by record.py with the first release.
read:
  status:
    snapshots:
    - CC-MAIN-2024-10
    - CC-MAIN-2024-18
    sources:
      done: 2
      damaged: 0
      failed: 0
    records: 27
    skipped: 16
    rejected: 1
    reject_reasons:
      empty_text: 1
    documents: 10
    taken_down: 2
    version: 2
    recipe: recipe
    dropped:
      not_blocked: 1
      long_enough: 1
    duplicates: 1
    hits:
      listed_blocked: 1
    kept: 5
    words: 478
  versions:
    1:
      version: 1
      recipe: recipe
      time: '2026-12-26T20:54:56.965813Z'
      documents: 5
      words: 658
      bytes: 18277
    2:
      version: 2
      recipe: recipe
      time: '2026-12-26T20:56:46.085973Z'
      documents: 5
      words: 478
      bytes: 17873
  releases:
    first:
      version: 1
      recipe: recipe
      time: '2026-12-26T20:54:56.965813Z'
      documents: 5
      words: 658
      bytes: 18277
      name: first
      materialized: false
      removed: 2
    copy:
      version: 1
      recipe: recipe
      time: '2026-12-26T20:54:56.965813Z'
      documents: 5
      words: 658
      bytes: 18277
      name: copy
      materialized: true
      removed: 2
  stale: []
  lineage:
    build: 1
    built: '2026-12-26T20:54:56.965813+00:00'
    code_version: 0.1.0
    table_versions:
      documents: 2
      signals: 2
      duplicates: 1
      scores_listed_blocked: 2
      corpus: 2
    snapshots:
      CC-MAIN-2024-10: 1
      CC-MAIN-2024-18: 2
  explain:
    id: c74c516955f772be0000000000000223
    status: kept
    lines_cut:
    - line: 2
      rule: no_javascript
      text: Please turn on JavaScript in your browser to see the map of the village on this page.
    edits:
    - start: 334
      end: 350
      text: <EMAIL>
      original: zoe@town.example
    releases:
    - copy
    - first
  verify:
    release: first
    sources: 0
    different: 0
  signals:
    urls:
    - https://coast.example/tides
    - https://coast.example/boats
    - https://coast.example/short
    - https://town.example/notice
    - https://town.example/river
    - https://mirror.example/river
    - https://shop.blocked.example/offer
    - https://stadt.example/fluss
    rows: 8
    columns:
      id: e319c4f415f6
      url: 0cd082a55b6f
      domain: 74a9c85d0982
      date: 1d79eb96a042
      batch: 695136fbef14
      digest: 3b3a03a13e69
      language_score: 62bdecebba34
      text_hash: 939584f81ca9
      rps_doc_word_count: bbf29595146e
      rps_doc_mean_word_length: c497a04878e0
      rps_doc_frac_unique_words: efc7f72ceb15
      rps_doc_unigram_entropy: 4c48fd97ddcf
      rps_doc_num_sentences: 696c302c1fa5
      rps_doc_symbol_to_word_ratio: a908563171e7
      rps_doc_frac_all_caps_words: a908563171e7
      rps_doc_frac_no_alph_words: d0eb54396bab
      rps_doc_stop_word_fraction: d871ce459e18
      rps_doc_frac_lines_end_with_ellipsis: a908563171e7
      rps_doc_curly_bracket: a908563171e7
      rps_doc_lorem_ipsum: a908563171e7
      rps_doc_ldnoobw_words: 1ca5a0335ad4
      rps_doc_frac_chars_top_2gram: 45616f9e6d24
      rps_doc_frac_chars_top_3gram: f4d718506e2c
      rps_doc_frac_chars_top_4gram: a908563171e7
      rps_doc_frac_chars_dupe_5grams: a908563171e7
      rps_doc_frac_chars_dupe_6grams: a908563171e7
      rps_doc_frac_chars_dupe_7grams: a908563171e7
      rps_doc_frac_chars_dupe_8grams: a908563171e7
      rps_doc_frac_chars_dupe_9grams: a908563171e7
      rps_doc_frac_chars_dupe_10grams: a908563171e7
      rps_lines_num_words: d8a9268e0607
      rps_lines_javascript_counts: c5fc4ff66eda
      rps_lines_numerical_chars_fraction: c913307f05ae
      rps_lines_uppercase_letter_fraction: a5ed277c2e31
      rps_lines_ending_with_terminal_punctution_mark: af71fc80897e
      rps_lines_start_with_bulletpoint: 7eb58f2d7571
      doc_chars: f391890f6d37
      doc_tokens: e6f3891c08f5
      doc_words: bbf29595146e
      doc_mean_word_length: b5747d5678fd
      doc_hash_ratio: a908563171e7
      doc_ellipsis_ratio: a908563171e7
      doc_frac_tokens_with_letter: 4e8bba888107
      doc_frac_words_with_letter: e76b4b3fe81c
      doc_frac_letter_chars: fa17a14e9c17
      doc_frac_unspaced_chars: a908563171e7
      doc_frac_garbled_chars: a908563171e7
      doc_stop_words_en: 971c06e74b6a
      doc_stop_words_de: f317bc2f7ac8
      doc_stop_words_fr: c14bc7d02c76
      doc_stop_words_es: c14bc7d02c76
      doc_stop_words_it: 39d58f13b3b2
      doc_chunks: bbf29595146e
      doc_mean_chunk_length: ad8a263c9150
      doc_frac_chunks_without_letter: a908563171e7
      doc_symbol_chunk_ratio: a908563171e7
      doc_stop_chunks_en: fbb6db953fc5
      doc_lines: a3f9c0aa9340
      doc_frac_bullet_lines: a908563171e7
      doc_frac_list_lines: a908563171e7
      doc_frac_ellipsis_lines: a908563171e7
      doc_frac_end_mark_lines: e76b4b3fe81c
      doc_frac_short_lines: a908563171e7
      doc_frac_dup_lines: a908563171e7
      doc_frac_dup_line_chars: a908563171e7
      doc_frac_repeated_lines: a908563171e7
      doc_frac_repeated_line_chars: a908563171e7
      doc_frac_dup_paragraphs: a908563171e7
      doc_frac_dup_paragraph_chars: a908563171e7
      doc_frac_repeated_paragraphs: a908563171e7
      doc_frac_repeated_paragraph_chars: a908563171e7
      doc_frac_top_2gram: 4ea4cbe9bc72
      doc_frac_top_3gram: af098731b1b2
      doc_frac_top_4gram: 19f0354c50b5
      doc_frac_dup_5gram: a908563171e7
      doc_frac_dup_6gram: a908563171e7
      doc_frac_dup_7gram: a908563171e7
      doc_frac_dup_8gram: a908563171e7
      doc_frac_dup_9gram: a908563171e7
      doc_frac_dup_10gram: a908563171e7
      line_ends: 528b1413be2c
      line_chars: f125e58527a9
      line_words: d8a9268e0607
      line_sentences: d9283276d2d5
      line_first_equal: f6705e05a6cf
      line_flags: b25840ba3a1f
      edit_spans: be2680b5415e
      snapshot: 65ea925e12cd
      language: 0779e1aba034
      listed_blocked: dad3adcdb5ef
      cluster_id: ca6d35dced2f
      cluster_size: 89bdb8f852fa
      similarity: 3c65ed324d40
  corpus latest:
    urls:
    - https://coast.example/tides
    - https://coast.example/boats
    - https://town.example/notice
    - https://town.example/river
    - https://stadt.example/fluss
    rows: 5
    columns:
      id: f71806ede6c8
      url: b0fb9163efc9
      text: 3fe5e0f9117f
      text_bytes: 4d8b0af92918
      cluster_size: 0f6be3de65ac
      kept_lines: d7d5e05a071c
      splices: 01788cfb8413
      snapshot: 54cf96783611
      language: d9e9032f73a8
  corpus 2:
    urls:
    - https://coast.example/tides
    - https://coast.example/boats
    - https://town.example/notice
    - https://town.example/river
    - https://stadt.example/fluss
    rows: 5
    columns:
      id: f71806ede6c8
      url: b0fb9163efc9
      text: 3fe5e0f9117f
      text_bytes: 4d8b0af92918
      cluster_size: 0f6be3de65ac
      kept_lines: d7d5e05a071c
      splices: 01788cfb8413
      snapshot: 54cf96783611
      language: d9e9032f73a8
  corpus first:
    urls:
    - https://coast.example/tides
    - https://coast.example/boats
    - https://town.example/notice
    - https://town.example/river
    - https://stadt.example/fluss
    rows: 5
    columns:
      id: f71806ede6c8
      url: b0fb9163efc9
      text: 3fe5e0f9117f
      text_bytes: 4d8b0af92918
      cluster_size: 0f6be3de65ac
      kept_lines: d7d5e05a071c
      splices: 01788cfb8413
      snapshot: 54cf96783611
      language: d9e9032f73a8
  corpus copy:
    urls:
    - https://coast.example/tides
    - https://coast.example/boats
    - https://town.example/notice
    - https://town.example/river
    - https://stadt.example/fluss
    rows: 5
    columns:
      id: f71806ede6c8
      url: b0fb9163efc9
      text: 3fe5e0f9117f
      text_bytes: 4d8b0af92918
      cluster_size: 0f6be3de65ac
      kept_lines: d7d5e05a071c
      splices: 01788cfb8413
      snapshot: 54cf96783611
      language: d9e9032f73a8
export:
  version: first
  documents: 5
  shards:
  - train-00000.jsonl.gz
  urls:
  - https://coast.example/tides
  - https://stadt.example/fluss
  - https://town.example/notice
  - https://coast.example/boats
  - https://town.example/river
  rows:
    rows: 5
    columns:
      id: 009b7607a030
      url: 27d04a30df0e
      text: 296a1b732202
      language: 6da6c7b64cfb
      snapshot: 5b4c896b593f
      cluster_size: 76895337edc7
add_and_build:
  run:
    snapshots:
    - CC-MAIN-2024-10
    - CC-MAIN-2024-18
    sources:
      done: 4
      damaged: 0
      failed: 0
    records: 44
    skipped: 26
    rejected: 3
    reject_reasons:
      removed: 2
      empty_text: 1
    documents: 15
    taken_down: 2
    version: 3
    recipe: recipe
    dropped:
      not_blocked: 2
      long_enough: 1
    duplicates: 3
    hits:
      listed_blocked: 2
    kept: 7
    words: 686
  files read: 1
  tables:
    corpus:
      rows: 7
      columns:
        id: c1eedceefa39
        url: 40ca7806eb15
        text: e4625ddfb6a4
        text_bytes: bfe4627c988c
        cluster_size: eb0810276367
        kept_lines: 2b5f2e1b4736
        splices: 137fa6b6fe7f
        snapshot: c38009e224dc
        language: 7ef1e290e1a8
    documents:
      rows: 13
      columns:
        id: 6a3d2ce07352
        url: 95d3c9f9c624
        domain: 77a154dd6a92
        title: 79abcf853e25
        date: e68daf4426cb
        text: c4aedb3a6fe8
        language_score: 8bb96971e9c6
        source: ffd19c7f4544
        batch: af6a6dd291c5
        metadata: db623df486bd
        record_id: c7bc509ac862
        refers_to: 2d8ef0f1e34e
        record_length: 5eca4926ff88
        digest: 0c27ff84f203
        http_status: c80362c0be42
        content_type: aaaab6b4437b
        charset: 0a581ef430d7
        truncated: db623df486bd
        language_label: 1c88fe25ba33
        imported_id: db623df486bd
        snapshot: 8ce1bbd3dca2
        language: 1c88fe25ba33
    duplicates:
      rows: 5
      columns:
        id: 3078371956c5
        cluster_id: ce359e5b3d20
        cluster_size: 50e67b1a8f39
        similarity: af86bc8eb9e5
        snapshot: 54cf96783611
        language: 74fd51a21bdb
    rejects:
      rows: 3
      columns:
        id: a6bf0632a6a5
        source: e84be37c5b7b
        position: c51e841d23e8
        url: 2f949553a75d
        reason: bd2e416b3064
        detail: 8083cabb61db
        batch: 7c5547607a58
        snapshot: 0a7c5d4fa3cf
    release_copies:
      rows: 5
      columns:
        id: f71806ede6c8
        url: b0fb9163efc9
        text: 3fe5e0f9117f
        text_bytes: 4d8b0af92918
        cluster_size: 0f6be3de65ac
        kept_lines: d7d5e05a071c
        splices: 01788cfb8413
        snapshot: 54cf96783611
        language: d9e9032f73a8
        release: 32dc8d085ff6
    release_sources:
      rows: 4
      columns:
        id_prefix: 0558e180947f
        documents: 0cdff668124b
        digest: 948086822da8
        release: 8e933cc04a16
    releases:
      rows: 10
      columns:
        id: c0b0f6618648
        cluster_size: ebfdd29049ba
        kept_lines: 501a6d1c5398
        splices: e8e4747e52cb
        snapshot: ac4b717988e1
        language: d862763eef92
        release: ed4f7586d9d5
    removed:
      rows: 3
      columns:
        removal: 7c82990faec1
        reason: 0083bd534401
        target: b319fa435373
        id: 0b97b6e81ab8
        url: 143755dd2d85
        snapshot: 4acbaab75bae
        language: c86192b38b83
    scores_listed_blocked:
      rows: 13
      columns:
        id: 6a3d2ce07352
        batch: af6a6dd291c5
        listed_blocked: 5c94e28a3043
        snapshot: 8ce1bbd3dca2
        language: 1c88fe25ba33
    signals:
      rows: 13
      columns:
        id: 6a3d2ce07352
        url: 95d3c9f9c624
        domain: 77a154dd6a92
        date: e68daf4426cb
        batch: af6a6dd291c5
        digest: 0c27ff84f203
        language_score: 8bb96971e9c6
        text_hash: 7f6e8b97a240
        rps_doc_word_count: f6387edeb029
        rps_doc_mean_word_length: 3b6f2b6aef6b
        rps_doc_frac_unique_words: ae32262f1827
        rps_doc_unigram_entropy: 1b549812a664
        rps_doc_num_sentences: fe5d991deb78
        rps_doc_symbol_to_word_ratio: d365a56e838b
        rps_doc_frac_all_caps_words: d365a56e838b
        rps_doc_frac_no_alph_words: f91dfa8e67e3
        rps_doc_stop_word_fraction: f4d3836a6662
        rps_doc_frac_lines_end_with_ellipsis: d365a56e838b
        rps_doc_curly_bracket: d365a56e838b
        rps_doc_lorem_ipsum: d365a56e838b
        rps_doc_ldnoobw_words: db623df486bd
        rps_doc_frac_chars_top_2gram: 11796db14bf2
        rps_doc_frac_chars_top_3gram: 1b464280e286
        rps_doc_frac_chars_top_4gram: d365a56e838b
        rps_doc_frac_chars_dupe_5grams: d365a56e838b
        rps_doc_frac_chars_dupe_6grams: d365a56e838b
        rps_doc_frac_chars_dupe_7grams: d365a56e838b
        rps_doc_frac_chars_dupe_8grams: d365a56e838b
        rps_doc_frac_chars_dupe_9grams: d365a56e838b
        rps_doc_frac_chars_dupe_10grams: d365a56e838b
        rps_lines_num_words: 719a07304b6b
        rps_lines_javascript_counts: ee60494181c6
        rps_lines_numerical_chars_fraction: 3bbffa0002bf
        rps_lines_uppercase_letter_fraction: c3d5e2e5fc79
        rps_lines_ending_with_terminal_punctution_mark: 7d87308812c0
        rps_lines_start_with_bulletpoint: ded6c79df684
        doc_chars: 1cfa43ca86d7
        doc_tokens: a15725404e3d
        doc_words: f6387edeb029
        doc_mean_word_length: 81b232ced4b0
        doc_hash_ratio: d365a56e838b
        doc_ellipsis_ratio: d365a56e838b
        doc_frac_tokens_with_letter: e0cc6167cc1b
        doc_frac_words_with_letter: d38ecaa19344
        doc_frac_letter_chars: bdbb8117a706
        doc_frac_unspaced_chars: d365a56e838b
        doc_frac_garbled_chars: d365a56e838b
        doc_stop_words_en: 7727c238e8bb
        doc_stop_words_de: 71f648d09902
        doc_stop_words_fr: 3df8290ad58c
        doc_stop_words_es: 3df8290ad58c
        doc_stop_words_it: '484301167683'
        doc_chunks: f6387edeb029
        doc_mean_chunk_length: 3ca780d94a42
        doc_frac_chunks_without_letter: d365a56e838b
        doc_symbol_chunk_ratio: d365a56e838b
        doc_stop_chunks_en: 9fbd439f7f2a
        doc_lines: c54b88782a2b
        doc_frac_bullet_lines: d365a56e838b
        doc_frac_list_lines: d365a56e838b
        doc_frac_ellipsis_lines: d365a56e838b
        doc_frac_end_mark_lines: d38ecaa19344
        doc_frac_short_lines: d365a56e838b
        doc_frac_dup_lines: d365a56e838b
        doc_frac_dup_line_chars: d365a56e838b
        doc_frac_repeated_lines: d365a56e838b
        doc_frac_repeated_line_chars: d365a56e838b
        doc_frac_dup_paragraphs: d365a56e838b
        doc_frac_dup_paragraph_chars: d365a56e838b
        doc_frac_repeated_paragraphs: d365a56e838b
        doc_frac_repeated_paragraph_chars: d365a56e838b
        doc_frac_top_2gram: 4e0ca77278c4
        doc_frac_top_3gram: c9a27d6cab10
        doc_frac_top_4gram: 4816bbda7d64
        doc_frac_dup_5gram: d365a56e838b
        doc_frac_dup_6gram: d365a56e838b
        doc_frac_dup_7gram: d365a56e838b
        doc_frac_dup_8gram: d365a56e838b
        doc_frac_dup_9gram: d365a56e838b
        doc_frac_dup_10gram: d365a56e838b
        line_ends: ceee41283fe8
        line_chars: d2a0828f9e76
        line_words: 719a07304b6b
        line_sentences: 2f12f1263876
        line_first_equal: d143ba9170a7
        line_flags: fadea1b2dc75
        edit_spans: bac3d9a4ef0b
        snapshot: 8ce1bbd3dca2
        language: 1c88fe25ba33
    signatures:
      rows: 13
      columns:
        id: 6a3d2ce07352
        batch: af6a6dd291c5
        text_hash: 7f6e8b97a240
        digest: 0c27ff84f203
        minhash: 2d33b0021b49
        snapshot: 8ce1bbd3dca2
        language: 1c88fe25ba33
    sources:
      rows: 4
      columns:
        snapshot: fb682b98e9d3
        source: 1e2eebc65448
        id_prefix: edfb07267e41
        status: fff9a59f43ac
        records: 19784b2176ba
        documents: 548a6ac99692
        rejected: de1f84762987
        skipped: 0497b60b1176
        reject_reasons: 637cd42e8f74
        error: f94139614091
        kind: 79755556c932
        size: 1c584401c67c
        repaired_as: f94139614091
        batch: 170a77ecf6b7
  state keys:
    settings: object
    settings.recipe: text
    settings.crawl: object
    settings.crawl.base: text
    settings.crawl.format: text
    settings.crawl.max_connections: 'null'
    settings.crawl.retries: number
    settings.crawl.backoff_seconds: number
    settings.crawl.max_backoff_seconds: number
    settings.crawl.timeout_seconds: number
    settings.limits: object
    settings.limits.max_record_bytes: number
    settings.limits.max_decompressed_bytes: number
    settings.limits.max_header_bytes: number
    settings.ingest: object
    settings.ingest.extractor: text
    settings.ingest.languages: list
    settings.ingest.batch_files: 'null'
    settings.extraction: object
    settings.extraction.cpu_seconds: number
    settings.extraction.memory_mb: number
    settings.language: object
    settings.language.model: text
    settings.language.method: text
    settings.language.min_score: number
    settings.ccnet: object
    settings.ccnet.enabled: boolean
    settings.ccnet.min_length: number
    settings.ccnet.dedup_lines: boolean
    settings.ccnet.shards: number
    settings.ccnet.shards_per_scope: number
    settings.ccnet.max_scope_files: number
    settings.scores: object
    settings.scores.perplexity: object
    settings.scores.perplexity.languages: list
    settings.scores.perplexity.tokenizer: text
    settings.scores.perplexity.model: text
    settings.scores.perplexity.cutoffs: object
    settings.scores.ut1: 'null'
    settings.scores.classifiers: object
    settings.scores.dsir: object
    settings.lists: object
    settings.lists.blocked: list
    settings.lists.blocked[]: text
    settings.decontaminate: object
    settings.decontaminate.sets: object
    settings.decontaminate.fields: list
    settings.decontaminate.ngram: number
    settings.decontaminate.min_words: number
    settings.minhash: object
    settings.minhash.scheme: text
    settings.minhash.shingle_size: 'null'
    settings.dedup: object
    settings.dedup.scope: text
    settings.dedup.threshold: 'null'
    settings.dedup.bands: 'null'
    settings.dedup.rows: 'null'
    settings.dedup.verify: boolean
    settings.dedup.exact_only: boolean
    settings.dedup.by_url: boolean
    settings.dedup.exact_key: text
    settings.retention: object
    settings.retention.keep_versions: number
    recipe: object
    recipe.keep: object
    recipe.keep.not_blocked: text
    recipe.keep.long_enough: text
    recipe.keep.varied: text
    recipe.keep_lines: object
    recipe.keep_lines.no_javascript: text
    recipe.keep_after: object
    recipe.edits: object
    recipe.edits.mask_emails: text
    recipe.name: text
    recipe.languages: object
    recipe.needs: object
    recipe.percentiles: object
    models: object
    models..compiled/628ead981333fdf8.npy: text
    models.blocked.txt: text
    models.ldnoobw/de.txt: 'null'
    models.ldnoobw/en.txt: 'null'
    models.ldnoobw/es.txt: 'null'
    models.ldnoobw/fr.txt: 'null'
    models.ldnoobw/it.txt: 'null'
    models.lid.176.ftz: text
    models.stopwords/de.json: 'null'
    models.stopwords/en.json: text
    models.stopwords/es.json: 'null'
    models.stopwords/fr.json: 'null'
    models.stopwords/it.json: 'null'
    work_dir: text
    snapshots: object
    snapshots.CC-MAIN-2024-10: object
    snapshots.CC-MAIN-2024-10.basis: object
    snapshots.CC-MAIN-2024-10.basis.language.model: text
    snapshots.CC-MAIN-2024-10.basis.language.method: text
    snapshots.CC-MAIN-2024-10.basis.language.min_score: number
    snapshots.CC-MAIN-2024-10.basis.the language identifier: text
    snapshots.CC-MAIN-2024-10.basis.ingest.languages: text
    snapshots.CC-MAIN-2024-10.basis.limits.max_record_bytes: number
    snapshots.CC-MAIN-2024-10.basis.limits.max_decompressed_bytes: number
    snapshots.CC-MAIN-2024-10.basis.limits.max_header_bytes: number
    snapshots.CC-MAIN-2024-10.basis.ccnet.enabled: boolean
    snapshots.CC-MAIN-2024-10.basis.the archive format: text
    snapshots.CC-MAIN-2024-10.basis.ingest.extractor: text
    snapshots.CC-MAIN-2024-10.basis.the extractor's version: number
    snapshots.CC-MAIN-2024-10.batches: object
    snapshots.CC-MAIN-2024-10.batches.1: number
    snapshots.CC-MAIN-2024-10.batches.4: number
    snapshots.CC-MAIN-2024-10.annotations: object
    snapshots.CC-MAIN-2024-10.annotations.signals: object
    snapshots.CC-MAIN-2024-10.annotations.signals.basis: object
    snapshots.CC-MAIN-2024-10.annotations.signals.basis.the version of the signal code: number
    snapshots.CC-MAIN-2024-10.annotations.signals.basis.the checksum of the word lists: text
    snapshots.CC-MAIN-2024-10.annotations.signals.writer: text
    snapshots.CC-MAIN-2024-10.annotations.signals.through_batch: number
    snapshots.CC-MAIN-2024-10.annotations.signatures: object
    snapshots.CC-MAIN-2024-10.annotations.signatures.basis: object
    snapshots.CC-MAIN-2024-10.annotations.signatures.basis.minhash.scheme: text
    snapshots.CC-MAIN-2024-10.annotations.signatures.basis.minhash.shingle_size: number
    snapshots.CC-MAIN-2024-10.annotations.signatures.writer: text
    snapshots.CC-MAIN-2024-10.annotations.signatures.through_batch: number
    snapshots.CC-MAIN-2024-10.annotations.scores_listed_blocked: object
    snapshots.CC-MAIN-2024-10.annotations.scores_listed_blocked.basis: object
    ? snapshots.CC-MAIN-2024-10.annotations.scores_listed_blocked.basis.the checksum of the model and
      settings of 'listed_blocked'
    : text
    snapshots.CC-MAIN-2024-10.annotations.scores_listed_blocked.writer: text
    snapshots.CC-MAIN-2024-10.annotations.scores_listed_blocked.through_batch: number
    snapshots.CC-MAIN-2024-10.duplicates: object
    snapshots.CC-MAIN-2024-10.duplicates.inputs: text
    snapshots.CC-MAIN-2024-10.duplicates.digest: text
    snapshots.CC-MAIN-2024-10.duplicates.run: number
    snapshots.CC-MAIN-2024-10.duplicates.through_batch: number
    snapshots.CC-MAIN-2024-10.duplicates.counts: object
    snapshots.CC-MAIN-2024-10.duplicates.counts.members: number
    snapshots.CC-MAIN-2024-10.duplicates.counts.clusters: number
    snapshots.CC-MAIN-2024-10.corpus: object
    snapshots.CC-MAIN-2024-10.corpus.inputs: text
    snapshots.CC-MAIN-2024-10.corpus.digest: text
    snapshots.CC-MAIN-2024-10.corpus.run: number
    snapshots.CC-MAIN-2024-10.corpus.through_batch: number
    snapshots.CC-MAIN-2024-10.corpus.counts: object
    snapshots.CC-MAIN-2024-10.corpus.counts.dropped: object
    snapshots.CC-MAIN-2024-10.corpus.counts.dropped.not_blocked: number
    snapshots.CC-MAIN-2024-10.corpus.counts.dropped.duplicate: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages: object
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.en: object
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.en.documents: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.en.dropped: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.en.duplicates: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.en.kept: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.en.words: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.de: object
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.de.documents: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.de.kept: number
    snapshots.CC-MAIN-2024-10.corpus.counts.languages.de.words: number
    snapshots.CC-MAIN-2024-10.corpus.counts.hits: object
    snapshots.CC-MAIN-2024-10.corpus.counts.hits.listed_blocked: number
    snapshots.CC-MAIN-2024-10.taken_down: number
    snapshots.CC-MAIN-2024-18: object
    snapshots.CC-MAIN-2024-18.basis: object
    snapshots.CC-MAIN-2024-18.basis.language.model: text
    snapshots.CC-MAIN-2024-18.basis.language.method: text
    snapshots.CC-MAIN-2024-18.basis.language.min_score: number
    snapshots.CC-MAIN-2024-18.basis.the language identifier: text
    snapshots.CC-MAIN-2024-18.basis.ingest.languages: text
    snapshots.CC-MAIN-2024-18.basis.limits.max_record_bytes: number
    snapshots.CC-MAIN-2024-18.basis.limits.max_decompressed_bytes: number
    snapshots.CC-MAIN-2024-18.basis.limits.max_header_bytes: number
    snapshots.CC-MAIN-2024-18.basis.ccnet.enabled: boolean
    snapshots.CC-MAIN-2024-18.basis.the archive format: text
    snapshots.CC-MAIN-2024-18.batches: object
    snapshots.CC-MAIN-2024-18.batches.2: number
    snapshots.CC-MAIN-2024-18.batches.3: number
    snapshots.CC-MAIN-2024-18.annotations: object
    snapshots.CC-MAIN-2024-18.annotations.signals: object
    snapshots.CC-MAIN-2024-18.annotations.signals.basis: object
    snapshots.CC-MAIN-2024-18.annotations.signals.basis.the version of the signal code: number
    snapshots.CC-MAIN-2024-18.annotations.signals.basis.the checksum of the word lists: text
    snapshots.CC-MAIN-2024-18.annotations.signals.writer: text
    snapshots.CC-MAIN-2024-18.annotations.signals.through_batch: number
    snapshots.CC-MAIN-2024-18.annotations.signatures: object
    snapshots.CC-MAIN-2024-18.annotations.signatures.basis: object
    snapshots.CC-MAIN-2024-18.annotations.signatures.basis.minhash.scheme: text
    snapshots.CC-MAIN-2024-18.annotations.signatures.basis.minhash.shingle_size: number
    snapshots.CC-MAIN-2024-18.annotations.signatures.writer: text
    snapshots.CC-MAIN-2024-18.annotations.signatures.through_batch: number
    snapshots.CC-MAIN-2024-18.annotations.scores_listed_blocked: object
    snapshots.CC-MAIN-2024-18.annotations.scores_listed_blocked.basis: object
    ? snapshots.CC-MAIN-2024-18.annotations.scores_listed_blocked.basis.the checksum of the model and
      settings of 'listed_blocked'
    : text
    snapshots.CC-MAIN-2024-18.annotations.scores_listed_blocked.writer: text
    snapshots.CC-MAIN-2024-18.annotations.scores_listed_blocked.through_batch: number
    snapshots.CC-MAIN-2024-18.duplicates: object
    snapshots.CC-MAIN-2024-18.duplicates.inputs: text
    snapshots.CC-MAIN-2024-18.duplicates.digest: text
    snapshots.CC-MAIN-2024-18.duplicates.run: number
    snapshots.CC-MAIN-2024-18.duplicates.through_batch: number
    snapshots.CC-MAIN-2024-18.duplicates.counts: object
    snapshots.CC-MAIN-2024-18.duplicates.counts.members: number
    snapshots.CC-MAIN-2024-18.duplicates.counts.clusters: number
    snapshots.CC-MAIN-2024-18.corpus: object
    snapshots.CC-MAIN-2024-18.corpus.inputs: text
    snapshots.CC-MAIN-2024-18.corpus.digest: text
    snapshots.CC-MAIN-2024-18.corpus.run: number
    snapshots.CC-MAIN-2024-18.corpus.through_batch: number
    snapshots.CC-MAIN-2024-18.corpus.counts: object
    snapshots.CC-MAIN-2024-18.corpus.counts.dropped: object
    snapshots.CC-MAIN-2024-18.corpus.counts.dropped.long_enough: number
    snapshots.CC-MAIN-2024-18.corpus.counts.dropped.duplicate: number
    snapshots.CC-MAIN-2024-18.corpus.counts.languages: object
    snapshots.CC-MAIN-2024-18.corpus.counts.languages.en: object
    snapshots.CC-MAIN-2024-18.corpus.counts.languages.en.documents: number
    snapshots.CC-MAIN-2024-18.corpus.counts.languages.en.dropped: number
    snapshots.CC-MAIN-2024-18.corpus.counts.languages.en.duplicates: number
    snapshots.CC-MAIN-2024-18.corpus.counts.languages.en.kept: number
    snapshots.CC-MAIN-2024-18.corpus.counts.languages.en.words: number
    snapshots.CC-MAIN-2024-18.corpus.counts.hits: object
    snapshots.CC-MAIN-2024-18.corpus.counts.hits.listed_blocked: number
    snapshots.CC-MAIN-2024-18.taken_down: number
    score_columns: object
    score_columns.scores_listed_blocked: list
    score_columns.scores_listed_blocked[]: text
    rewritten: list
    builds: list
    builds[]: object
    builds[].number: number
    builds[].run: number
    builds[].time: text
    builds[].recipe_name: text
    builds[].versions: object
    builds[].versions.documents: number
    builds[].versions.signals: number
    builds[].versions.duplicates: number
    builds[].versions.scores_listed_blocked: number
    builds[].versions.corpus: number
    builds[].decided_by: object
    builds[].decided_by.CC-MAIN-2024-10: number
    builds[].decided_by.CC-MAIN-2024-18: number
    builds[].through_batch: object
    builds[].through_batch.CC-MAIN-2024-10: number
    builds[].through_batch.CC-MAIN-2024-18: number
    builds[].documents: number
    builds[].words: number
    builds[].bytes: number
    releases: object
    releases.first: object
    releases.first.time: text
    releases.first.build: object
    releases.first.build.number: number
    releases.first.build.run: number
    releases.first.build.time: text
    releases.first.build.recipe_name: text
    releases.first.build.versions: object
    releases.first.build.versions.documents: number
    releases.first.build.versions.signals: number
    releases.first.build.versions.duplicates: number
    releases.first.build.versions.scores_listed_blocked: number
    releases.first.build.versions.corpus: number
    releases.first.build.decided_by: object
    releases.first.build.decided_by.CC-MAIN-2024-10: number
    releases.first.build.decided_by.CC-MAIN-2024-18: number
    releases.first.build.through_batch: object
    releases.first.build.through_batch.CC-MAIN-2024-10: number
    releases.first.build.through_batch.CC-MAIN-2024-18: number
    releases.first.build.documents: number
    releases.first.build.words: number
    releases.first.build.bytes: number
    releases.first.materialized: boolean
    releases.first.removed: number
    releases.copy: object
    releases.copy.time: text
    releases.copy.build: object
    releases.copy.build.number: number
    releases.copy.build.run: number
    releases.copy.build.time: text
    releases.copy.build.recipe_name: text
    releases.copy.build.versions: object
    releases.copy.build.versions.documents: number
    releases.copy.build.versions.signals: number
    releases.copy.build.versions.duplicates: number
    releases.copy.build.versions.scores_listed_blocked: number
    releases.copy.build.versions.corpus: number
    releases.copy.build.decided_by: object
    releases.copy.build.decided_by.CC-MAIN-2024-10: number
    releases.copy.build.decided_by.CC-MAIN-2024-18: number
    releases.copy.build.through_batch: object
    releases.copy.build.through_batch.CC-MAIN-2024-10: number
    releases.copy.build.through_batch.CC-MAIN-2024-18: number
    releases.copy.build.documents: number
    releases.copy.build.words: number
    releases.copy.build.bytes: number
    releases.copy.materialized: boolean
    releases.copy.removed: number
    removals: number
    erasing: 'null'
