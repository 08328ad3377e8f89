# Every setting, with its default. Change one with --set key=value, or put your changes in a file
# for --config. See docs/settings.md.

# The recipe to build with: a preset's name or a YAML file. This is the same as `--recipe`.
recipe: default

crawl:
  # The URL or folder that holds `crawl-data/`. On AWS use `s3://commoncrawl`.
  base: https://data.commoncrawl.org
  # Which files to read when the input is a crawl id: HTML (`warc`), or the text that Common Crawl
  # extracted from it (`wet`).
  format: warc
  # How many downloads the whole job runs at once. If null, the limit is 10 for Common Crawl's HTTPS
  # server, and there is none for other servers.
  max_connections: null
  # How often to retry a download without receiving a new byte, before the file counts as failed.
  retries: 10
  # The shortest wait before a retry. Each wait is random, and its upper limit grows by half with
  # each failure.
  backoff_seconds: 1.0
  # The longest wait before a retry.
  max_backoff_seconds: 60.0
  # How long a connection may stay silent before it counts as stalled.
  timeout_seconds: 30.0

# A record that exceeds one of these sizes becomes a reject.
limits:
  # The largest archive record, JSON line or Parquet row.
  max_record_bytes: 16777216
  # The largest HTTP body, after decompression.
  max_decompressed_bytes: 16777216
  # The largest block of WARC or HTTP headers.
  max_header_bytes: 262144

ingest:
  # Which text to take from HTML: `main` for the main content, `all` for everything visible, or
  # `trafilatura` for what that library extracts.
  extractor: main
  # How to lay out the text of HTML: `plain`, or `markdown`, which marks headings, lists, tables
  # and code. See docs/text.md.
  format: plain
  # Whether to read the PDF responses of a crawl too. Needs the extra `pdf`. See docs/pdf.md.
  pdf: false
  # The languages to store. Pages in other languages become rejects. If empty, all are stored.
  languages: []
  # How many files are committed together. If null, it is the most of: 32, four for each core, a
  # fiftieth of the input, and 512 MB of it where sizes are known. That is at most 2,048.
  batch_files: null

extraction:
  # The CPU time allowed for one page, or one whole PDF file. A page that needs more is rejected as
  # `parser_timeout`.
  cpu_seconds: 5.0
  # The memory allowed for one page (Linux only). A page that needs more is rejected as
  # `parser_crash`.
  memory_mb: 1024

language:
  # The fastText model that identifies languages: `lid.176.ftz`, `lid.176.bin`, `glotlid.bin`, or a
  # path or URI.
  model: lid.176.ftz
  # `sampled` classifies a few pieces spread over the text, and more pieces if the score is low.
  # `ccnet` classifies the whole text with its newlines deleted, and rounds the score to two
  # decimals.
  method: sampled
  # A document with a lower score gets the language `und`, for undetermined.
  min_score: 0.5

# CCNet's preparation of WET text, which RedPajama-V2 used. See docs/redpajama-v2.md.
ccnet:
  # Whether to prepare records as CCNet does, and store `ccnet_length` and the related columns.
  enabled: false
  # Reject a text that has fewer characters than this. It is measured before line dedup, and without
  # its title.
  min_length: 300
  # Line dedup: if a line occurs in two documents of one scope, remove it from both. A scope is a
  # group of consecutive files in a crawl's listing.
  dedup_lines: true
  # The number of equal parts (shards) that a crawl's listing is cut into.
  shards: 5000
  # The number of consecutive shards in one scope.
  shards_per_scope: 1
  # Refuse a scope that has more files than this, since one task must hold a whole scope on its
  # local disk.
  max_scope_files: 200

# Columns from models (docs/models.md) and from your own logic (docs/own-logic.md). Any entry can
# take `where` and `sample`, as `perplexity` does.
scores:
  perplexity:
    # The languages for which to compute `ccnet_perplexity` and `ccnet_bucket`.
    languages: []
    # The SentencePiece model of each language.
    tokenizer: ccnet/{language}.sp.model
    # The KenLM model of each language, binary or ARPA.
    model: ccnet/{language}.arpa.bin
    # Two perplexities for each language, as in `en: [340, 520]`. A document below the first is in
    # the bucket head, and one between them is in middle. CCNet's own models come with cut-offs;
    # for other models, `train cutoffs` finds them.
    cutoffs: {}
    # Score only the documents that meet this condition, or this share of them, such as 1%.
    where: null
    sample: null
  # The UT1 site lists from which to compute `rps_doc_ut1_blacklist`: `ut1/blacklists.tar.gz`, or a
  # path or URI.
  ut1: null
  # fastText classifiers, by name. For example, `edu: edu.bin` gives the column `edu_score`.
  classifiers: {}
  # Tokenizers, by name. For example, `model: openai-community/gpt2` gives the column `model_tokens`.
  tokens: {}
  # Models made by `train dsir`, by name. For example, `news: news.json` gives the columns
  # `news_importance` and `news_importance_length_correction`.
  dsir: {}
  # Your own functions, by name. For example, `shouting: my_scores.py:shouting` gives the column
  # `shouting`.
  python: {}
  # Regular expressions, by name. For example, `cookie: '(?i)accept cookies'` gives the count
  # `matches_cookie` and the line flag `line_matches_cookie`.
  patterns: {}
  # CSV, Parquet or Delta tables, by name. For example, `trust: {path: trust.csv, key: domain}`
  # gives `trust_rank` for the table's column `rank`.
  tables: {}
  # Fields of the input's rows, by name. For example, `edu: {path: metadata.edu, type: double}`
  # gives the column `edu`.
  fields: {}
  # Transformer classifiers in ONNX form, by name. For example, `topic: {model: org/name}` gives
  # `topic_score`, and `topic_label` if the model has several classes.
  onnx: {}
  # robots.txt files from which to compute `robots_known` and `robots_blocked`, as in
  # `{input: [CC-MAIN-2025-05], agents: [GPTBot, CCBot]}`. An input is a crawl id, or WARC files.
  # docs/opt-outs.md lists the default agents.
  robots: null

# Lists of domains and URLs, by name. For example, `adult: ut1.txt` gives the column `listed_adult`,
# which a rule can use to block or allow pages. See docs/recipes.md.
lists: {}

decontaminate:
  # Evaluation sets to look for in every document, by name. Each is a JSONL or text file. For
  # example, `gsm8k: test.jsonl` gives the column `overlap_gsm8k`.
  sets: {}
  # The JSON fields that hold an item's text. If empty, every string in the item is used.
  fields: []
  # How many consecutive words a document must share with an item to count as a match.
  ngram: 13
  # An item shorter than `ngram` must match as a whole. One with fewer words than this is left out.
  min_words: 8
  # Score only the documents that meet this condition, or this share of them, such as 1%.
  where: null
  sample: null

minhash:
  # `redpajama-v2` reproduces the published signatures; `default` is faster.
  scheme: default
  # The number of words in a shingle. If null, it is 5, or 13 with the scheme `redpajama-v2`.
  shingle_size: null

# What counts as a duplicate. See docs/dedup.md.
dedup:
  # `snapshot` looks for duplicates within each snapshot, and `all` across all of them.
  scope: snapshot
  # The share of signature values on which two texts must agree to be duplicates. If you set it,
  # `bands` and `rows` are chosen to suit it. If null, it is 0.7, with 14 bands of 8 rows.
  threshold: null
  # The number of bands that a signature is cut into. Two texts are compared if they agree on a
  # whole band.
  bands: null
  # The number of signature values in a band.
  rows: null
  # Whether to check each compared pair against the threshold. If false, one shared band is enough
  # to make two texts duplicates.
  verify: true
  # If true, only equal texts are duplicates, and near-copies are not.
  exact_only: false
  # If true, the build also keeps only the newest page of each normalised URL.
  by_url: false
  # With `text`, exact copies are pages with equal texts. With `digest`, pages with equal WARC
  # payload digests count too, as in RedPajama-V2.
  exact_key: text

retention:
  # How many of the latest corpus versions stay readable. Releases are always kept.
  keep_versions: 3

# These apply only when the command starts Spark itself, and a lake does not remember them.
spark:
  # The number of cores to use. If null, all are used.
  cores: null
  # The size of the JVM's heap, such as `4g`. The Python workers need memory on top of this: see
  # docs/operations.md.
  memory: 4g
  # Any other Spark properties, such as `spark.local.dir`.
  conf: {}
